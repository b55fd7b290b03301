Feature: Every plugin on a screen of 80 by 24
  Widgets share a quarter of the rows, so that most of the screen is left to the conversation.

  @posix
  Scenario: Everything shows at once
    Given every plugin is open on a screen of 80 by 24
    When the model has a long todo list, two jobs and seven workers
    And I set a goal and queue a prompt
    And I go into plan mode
    Then the todo list, the jobs, the team, the goal, the queue and plan mode all show
    And the conversation has at least 13 rows
    When the screen grows to 80 rows
    Then five todo items and six workers have a row each
    When I ask a side question
    Then the todo list and the team take one row each until I close it
