Feature: Views
  Whatever a plugin shows looks like Pi, in any theme and at any width.

  Background:
    Given no installed plugins
    And the views plugin

  Scenario: A tool's row goes from pending to success
    Given Pi is open in a terminal
    When the model calls "dig" for "gold"
    Then the row has a spinner and a running clock
    And the screen shows "1 m deep"
    When the digging ends
    Then the screen shows "✓ dig gold"
    And the screen shows "Found gold"
    And the screen does not show "to expand"

  Scenario: A failed and a cancelled call
    Given Pi is open in a terminal
    When the model calls "dig" for "trouble"
    Then the screen shows "✗ dig trouble"
    And the screen shows "Hit a pipe. (ctrl+o to expand)"
    And the screen does not show "Call a plumber."
    When the model calls "dig" for "gold"
    Then the screen shows "1 m deep"
    When I press "escape"
    Then the screen shows "⊘ dig gold · cancelled"

  Scenario: The hint names the user's key, and expanding shows everything
    Given the file "keybindings.json" in the agent directory
      """
      {"app.tools.expand": "ctrl+y"}
      """
    And Pi is open in a terminal
    When the model calls "survey" for "north"
    Then the screen shows "2 plots (ctrl+y to expand)"
    And the screen does not show "clay"
    When I press "ctrl+y"
    Then the screen shows "clay"
    And the screen does not show "(ctrl+y to expand)"

  Scenario: Stored rows are drawn again after /reload and on resume
    Given Pi is open in a terminal
    When the model calls "survey" for "north"
    Then the screen shows "2 plots"
    When I enter "/post"
    Then the screen shows "card says MARK"
    And the screen shows "letter says hello"
    When the views plugin's wording is changed
    And I enter "/reload"
    Then the screen shows "2 lots"
    And the screen shows "card reads MARK"
    And the screen shows "letter reads hello"
    When Pi is opened again on that session
    Then the screen shows "2 lots"
    And the screen shows "card reads MARK"
    When the model calls "survey" for "south"
    Then the model got the letter and not the card

  Scenario: A rich widget follows the width and the theme
    Given Pi is open in a terminal
    When I enter "/frame"
    Then the frame spans 100 columns
    When the terminal is resized to 40 columns
    Then the frame spans 40 columns
    And a change of theme changes the colour of "framed"

  Scenario: Searching for a model
    Given Pi is open in a terminal 50 columns wide
    When I enter "/pick"
    Then the screen shows "scripted/reasoning"
    When I type "visn"
    Then the screen does not show "scripted/reasoning"
    When I press "enter"
    Then the screen shows "picked scripted/vision"

  Scenario: A secret never shows
    Given Pi is open in a terminal
    When I enter "/secret"
    Then the screen shows "Your key"
    When I type "hunter2"
    Then the screen shows "•••••••"
    And the screen does not show "hunter"
    When I press "enter"
    Then the screen shows "2retnuh"

  Scenario Outline: A long pane scrolls, takes input and leaves no trace
    Given the global settings
      """
      {"tuiMode": "<mode>"}
      """
    And Pi is open in a terminal of 24 rows
    When I enter "/read"
    Then the screen shows "line 1."
    When I press "pageDown"
    Then the screen does not show "line 1."
    When I press "end"
    Then the screen shows "line 200."
    When I enter "more please"
    Then the screen shows "you said more please"
    When I press "escape"
    Then the screen shows "pane closed"
    And the screen does not show "line 200."

    Examples:
      | mode       |
      | fullscreen |
      | regular    |

  Scenario: A pane steps aside for another extension's dialog, which its keys do not answer
    Given a JavaScript extension that asks when the pane's input gets a "!"
    And Pi is open in a terminal
    When I enter "/read"
    Then the screen shows "line 1."
    When I type "wait!" and go on with " for me" and Enter as the dialog opens
    Then the screen shows "Delete everything?"
    And the screen does not show "line 1."
    When I pause, and choose No
    Then the screen shows "answered false"
    And the screen shows "> wait! for me"
