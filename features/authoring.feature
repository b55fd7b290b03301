Feature: A plugin author's day
  An author tries a plugin without installing it, edits it while Pi runs, reads its log and stops in it.

  Background:
    Given no installed plugins

  Scenario: A plugin grows into a folder
    Given a folder plugin "weather" whose helper module says "sun"
    And Pi is running
    When I send "/weather"
    Then the last notice is "sun"
    When I change the helper module to say "fog"
    And I reload
    And I send "/weather"
    Then the last notice is "fog"
    And "piplug doctor" says "ok weather"

  Scenario: Trying a plugin, and saving it while Pi runs
    Given a folder plugin "weather" outside Pi's folders, whose helper module says "sun"
    When I start "piplug run --watch -e weather"
    And I send "/weather"
    Then the last notice is "sun"
    When I change the helper module to say "fog"
    Then Pi reloads by itself, and "/weather" says "fog"
    When I break the helper module
    Then one notice says "did not load: SyntaxError"
    When I change the helper module to say "ice"
    Then Pi reloads by itself, and "/weather" says "ice"
    And plain Pi has no command "weather"

  Scenario: A file that declares a dependency
    Given piplug is in an environment with no pip, as uv tool makes it
    And a plugin file whose header needs "tides>=1"
    When I start "piplug run"
    Then one notice says "it needs tides>=1. Run `"
    And nothing was installed
    When I run the command that the notice gives
    And I reload
    And I send "/tide"
    Then the last notice is "high"

  Scenario: Reading the log
    Given a plugin "noisy" that prints and fails
    And Pi is running
    And "piplug logs --follow noisy" is running
    When I send "/noisy"
    Then one notice says "host.log (`piplug logs`)"
    And the log shows "from a thread" and "ZeroDivisionError", each with the time and "noisy"

  Scenario: Stopping at a breakpoint in the terminal
    Given a plugin with a breakpoint
    And Pi is open in a terminal
    When I enter "/total"
    Then the screen shows "(Pdb)"
    When I give pdb "p price * 7"
    Then the screen shows "42"
    When I give pdb "price = 100"
    And I give pdb "c"
    Then the screen shows "The total is 100"

  Scenario: Stopping at a breakpoint with no terminal
    Given a plugin with a breakpoint
    And Pi is running
    When I send "/total" and it stops
    And I give "piplug debug" the commands "p price * 7", "price = 100" and "c"
    Then pdb printed "42"
    And one notice says "The total is 100"
