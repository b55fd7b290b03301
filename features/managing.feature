Feature: /piplug
  Inside Pi, a user sees what is installed, turns it on or off, changes its settings and checks it.

  Background:
    Given only the plugin "presets"
    And a weather plugin with settings

  Scenario: Looking at the plugins, and changing a setting
    Given Pi is open in a terminal of 80 by 24
    When I enter "/piplug"
    Then the screen shows "/preset, --preset, alt+."
    When I type "weath"
    Then the screen does not show "presets"
    When I press "enter"
    Then the screen shows "ctrl+alt+w  Look outside."
    When I press "enter"
    Then the screen shows "city: Oslo"
    And the screen shows "Where you are."
    When I press "enter"
    Then the screen shows "Leave it empty for the default."
    When I type " Harbour"
    And I press "enter"
    Then the screen shows "city: Oslo Harbour"
    When I press "up"
    And I press "enter"
    Then the screen does not show "city: Oslo Harbour"
    And the screen shows "apiKey"
    When I type "sk-very-secret-key"
    Then the screen shows "••••••••••••••••••"
    When I press "enter"
    Then the screen shows "apiKey: **********"
    And the key is only in the plugin's own private file

  Scenario: Turning every plugin off, and one on again
    Given Pi is running
    When I send "/piplug off Weather" and Pi reloads
    Then there is no command "forecast"
    When I send "/piplug off presets" and Pi reloads
    Then there is no command "preset"
    When Pi is restarted
    Then Python is not running
    When I send "/piplug on weather" and Pi reloads
    Then there is a command "forecast"
    And the model got 0 requests

  Scenario: A misspelt section
    Given the global settings
      """
      {"wether": {"city": "Bergen"}, "feather": {"weight": 1}}
      """
    And Pi is running
    Then one notice says "no plugin reads "wether". Did you mean "weather"?"
    When I send "/piplug doctor"
    Then the findings start with that fault, and call "weather" ok
