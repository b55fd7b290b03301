Feature: Prompts wait in a queue

  Background:
    Given only the plugin "continue"

  Scenario: They go out one at a time, in the order that I give them
    Given Pi is running
    And the model is in the middle of answering "first"
    When I send "/queue edit the README"
    And I send "/queue drop the cache"
    And I send "/queue move on"
    And I send "/queue move 3 1"
    And I send "/queue drop 3"
    And the model finishes
    Then the prompts were "first, move on, edit the README"

  Scenario: I hold it first, and line the prompts up
    Given Pi is running
    When I send "/queue hold"
    And I send "/queue first"
    And I send "/queue second"
    Then the queue is held, with "first" next
    When I send "/queue resume"
    Then the prompts were "first, second"

  Scenario: Escape holds them, and they survive a restart
    Given Pi is running
    And the model is in the middle of answering "first"
    When I send "/queue second"
    And I stop the run
    And Pi is restarted with "--continue"
    Then the queue is held, with "second" next
    When I send "/queue resume"
    Then the prompts were "first, second"
