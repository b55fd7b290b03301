Feature: statusline
  A footer of one coloured line.

  Background:
    Given only the plugin "statusline"

  Scenario: It follows the session, and gives way on a narrow screen
    Given the project is a git repository on the branch "trunk"
    And an extension shows the status "checks pass"
    And Pi is open in a terminal
    Then the footer matches "project · trunk · text · ░░░░░ [\d.]+%/128k · checks pass"
    When I enter "/name Tidy up"
    And the model answers with 64000 tokens
    Then the footer matches "Tidy up · trunk · text · ███░░ 5\d%/128k · \$0.25\d · \S+ tok/s · checks pass"
    And the session, the branch and the status have different colours
    And the model was offered no tool called "name"
    When the screen is 48 columns wide
    Then the footer matches "trunk · text · ███░░ 5\d%/128k · checks pass"
    When the screen is 22 columns wide
    Then the footer matches "text · ███░░ 5\d%/128k\nchecks pass"

  Scenario: Statuses that do not fit get lines of their own
    Given an extension shows the status "3 servers connected;build passed;plan mode;2 workers busy;lint clean"
    And Pi is open in a terminal 80 columns wide
    Then the footer matches "project · text · .*%/128k\n3 servers connected · build passed · plan mode · 2 workers busy · lint clean"
    When the screen is 40 columns wide
    Then the footer matches "project · text · .*%/128k\n3 servers connected · build passed\nplan mode · 2 workers busy · lint clean"
    When the screen is 120 columns wide
    Then the footer matches "project · text · .*%/128k · 3 servers connected · .* · lint clean"

  Scenario: It leaves git's index alone
    Given the project is a git repository on the branch "trunk"
    And Pi is open in a terminal
    Then touching a tracked file across refreshes never locks or rewrites the index
    When I switch to the new branch "topic"
    Then the footer matches "take 2 · topic · .*"

  Scenario: Settings choose the segments and give the model a tool to name the session
    Given the global settings
      """
      {"statusline": {"segments": ["Model", "session", "tokens"], "nameTool": true}}
      """
    And Pi is open in a terminal
    When the model names the session "Fix the⏎login"
    Then the footer matches "text · Fix the login · ↑\S+ ↓\S+"
    When I enter "/statusline off"
    Then the screen shows "(auto)"
    When I enter "/statusline on"
    Then the footer matches "text · Fix the login · .*"
    When I enter "/new"
    Then the footer matches "text · project"
