Feature: The demo
  `piplug demo` shows every installed plugin in a real Pi, with no key and nothing left behind.

  Scenario: Trying a plugin
    Given the demo is open in a terminal 120 columns wide
    Then the screen shows "The model is scripted and needs no key"
    When I enter "/hello Ada"
    Then the screen shows "Hello, Ada"
    When I enter "count the words"
    Then the screen shows "The tool answered: 14"
    And the run has ended
    When I enter "use sudo"
    Then the screen shows "The tool answered: No sudo here."

  Scenario: Picking a tour on a small screen
    Given the demo is open in a terminal of 80 by 24
    Then the screen shows "/tour has a tour of each feature"
    And the screen shows "piplug demo."
    When I enter "/tour"
    Then the screen shows "Which tour?"
    When I type "presets"
    Then the screen shows "→ presets"
    When I press "enter"
    Then the screen shows "Type these in turn."
    When I enter "/preset deep"
    Then the screen shows "Preset deep:"
    And the screen shows "Type these in turn."

  Scenario: Interrupting the model, and leaving
    Given the demo is open in a terminal 50 columns wide
    Then the screen shows "tell a long story: Escape interrupts it"
    When I enter "tell a long story"
    Then the screen shows "This story is scripted"
    When I press "escape"
    Then the screen shows "aborted"
    And the run has ended
    When I enter "what else can you do?"
    Then the screen shows "I am a scripted model"
    When I press "ctrl+d"
    Then the demo ends with status 0 and leaves nothing behind

  Scenario: Closing the window
    Given the demo is open in a terminal 80 columns wide
    When the terminal hangs up
    Then the demo ends with status 129 and leaves nothing behind
