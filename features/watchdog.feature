Feature: A model that loops is corrected, then stopped

  Background:
    Given only the plugin "watchdog"

  Scenario: The same failing call, forty times
    Given the model always makes the same failing call
    When I run Pi in print mode with "fix it"
    Then the model was corrected once, after 4 requests
    And the model got 7 requests
    And Pi fails, saying "made the same bash call 7 times"

  Scenario: A reply that repeats is cut short, and the run goes on
    Given the model will say one sentence over and over
    And the model will say "In short: yes."
    When I run Pi in print mode with "explain"
    Then it prints "In short: yes."
    And the next request has the sentence once, and a correction after fewer than 50 copies

  Scenario: A spent quota is waited for, and a key retries now
    Given the provider's quota is spent for 42 minutes
    And the model will say "Back again."
    And Pi is open in a terminal 80 columns wide
    When I enter "go"
    Then the screen shows "Trying again in 0:42:"
    When I press "alt+r"
    Then the screen shows "Back again."
    And the screen does not show "Trying again"
    And the last request is "user: go"
