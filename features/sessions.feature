Feature: Past sessions
  The user and the model find earlier work, and the user sees what it cost.

  Background:
    Given only the plugin "sessions"
    And an earlier session asked "Why is checkout slow?" and heard "getCartTotal in src/cart.ts loops twice."
    And an earlier session asked "修复数据库连接" and heard "Use postgres://app:hunter2@db.example for the pool."
    And a session of another project asked "Plan the payroll export" and heard "It runs monthly."

  Scenario: Searching while typing, and resuming
    Given Pi is open in a terminal 80 columns wide
    When I enter "/sessions"
    Then the screen shows "Plan the payroll export"
    When I press "tab"
    Then the screen does not show "Plan the payroll export"
    When I type "cart tot"
    Then the screen shows "turn 1 of 1"
    And the screen shows "model: getCartTotal in src/cart.ts loops twice."
    And the screen does not show "修"
    When I press "enter"
    Then the screen does not show "Sessions of"
    When I go on with "and now?"
    Then the model heard "Why is checkout slow?" before it
    And 1 session has "loops twice"

  Scenario: Forking leaves the original as it was
    Given Pi is open in a terminal
    When I enter "/sessions payroll"
    Then the screen shows "It runs monthly."
    When I press "ctrl+f"
    Then the screen does not show "Sessions of"
    When I go on with "and now?"
    Then the model heard "Plan the payroll export" before it
    And 2 sessions have "It runs monthly."
    And the earlier sessions are unchanged

  Scenario: A running Pi comes first, and is not opened twice
    Given Pi is running
    And the model is in the middle of answering "Paint the tower"
    And that Pi has told the others that it is working
    And Pi is open in a terminal
    When I enter "/sessions"
    Then the screen shows "→ ● Paint the tower"
    And the screen shows "working: Paint the tower"
    When I press "enter"
    Then the screen shows "Another Pi has that session open"

  Scenario: The model looks something up, and sees no password
    Given Pi is running
    When the model searches for "数据库 pool"
    Then it is told "postgres://app:<secret hidden by piplug>@db.example"
    When the model reads the first match
    Then it is told "[1] user: 修复数据库连接"
    And no request held "hunter2"

  Scenario: Other projects need the user's consent
    Given Pi is running
    When the model searches for "payroll"
    Then it is told "No other session in this project has those words."
    When the model searches all projects for "payroll" and I say no
    Then it is told "The user has not allowed"
    And no request held "Plan the payroll export"
    When the model searches all projects for "payroll" and I say yes
    Then it is told "Plan the payroll export"

  Scenario: What it all cost
    Given Pi is open in a terminal 80 columns wide
    When I enter "/usage"
    Then the screen shows "The last 14 days: $0.75 · 3.3k tokens · 90% cache hits"
    And the screen shows "scripted/text              ████████████████████      $0.75    3.3k    90%"

  Scenario: From a shell
    Then "piplug-sessions search src/cart.ts" prints "getCartTotal in src/cart.ts"
    And "piplug-sessions show past-1" prints "[1] user: Why is checkout slow?"
    And "piplug-sessions usage all --json" prints ""cost": 0.75"
