Feature: Work goes on until a goal is met

  Background:
    Given only the plugin "goal"

  Scenario: A command decides, and not the model
    Given the model will say "All done!"
    And the model will then write "lamp.txt"
    When I run Pi in print mode on the goal: light the lamp --until "cat lamp.txt"
    Then the model was told "No such file"
    And the model got 3 requests
    And Pi exits with 0

  Scenario: Rounds that change nothing end it
    When I run Pi in print mode on the goal: light the lamp --until "cat lamp.txt"
    Then the model got 4 requests
    And Pi exits with 1, saying "3 rounds in a row made no progress"

  Scenario: With no command, a fresh reviewer who cannot write decides
    Given a reviewer who tries to write, and is content once "lamp.txt" exists
    When I run Pi in print mode on the goal: light the lamp
    Then the model was told "lamp.txt is missing"
    And the reviewer saw nothing of the conversation, and wrote nothing
    And Pi exits with 0

  Scenario: Escape pauses it, and it goes on after a restart
    Given Pi is running
    When I set a goal whose check hangs, and press Escape during the check
    Then the last notice is "The goal is paused, because the run was stopped. /goal resume goes on."
    When Pi is restarted with "--continue"
    And I send "/goal resume"
    Then the goal is met
