Feature: Watching and steering a team in the terminal

  Background:
    Given a scripted team in a repository with uncommitted work

  Scenario: I watch a worker's commands and edits, read its diff, and apply it
    Given "ada" will edit a file, run two commands at once, and then wait in a third
    And Pi is open in a terminal 80 columns wide
    When the leader delegates to "ada" in a worktree
    And I open the page of "ada" once its third command has gone quiet
    Then the page shows the edit as a diff, each result under its call, and the output so far
    When the third command ends
    Then the screen shows "ada · ready to apply"
    And nothing on screen is meant for the model
    When I press "ctrl+d"
    Then the screen shows "Changes of ada"
    And the screen shows "+NEW LINE"
    When I press "a"
    Then the screen shows "Apply the changes of ada to your files?"
    When I press "y"
    Then the screen shows "Applied the changes of ada"
    And my file has the new line

  Scenario: Those who need me come first, and keys retry, discard and stop them all
    Given "slow" will work without end, "maker" will write a file, and "stuck" will fail its check
    And Pi is open in a terminal 80 columns wide
    When the leader delegates to all three
    Then the screen shows "/agent-teams retry stuck"
    And nothing on screen is meant for the model
    When I enter "/agent-teams"
    Then the list is "stuck · did not pass, maker · ready to apply, slow · working"
    And nothing on screen is meant for the model
    When I press "r"
    Then the screen shows "stuck · done"
    When I press "down"
    And I press "shift+d"
    Then the screen shows "Discard the changes of maker?"
    When I press "y"
    Then the screen shows "brings it"
    When I press "shift+x"
    Then the screen shows "Stop 1 worker?"
    When I press "y"
    Then the screen shows "slow · stopped"
    And the screen does not show "r retry"

  Scenario: Leaving asks first and names the edits, and after a resume the worker comes first
    Given "ada" will write a file and then work without end
    And Pi is open in a terminal 80 columns wide
    When the leader delegates to "ada"
    And I enter "/new"
    Then the screen shows "ada: the task (has edited made.txt)"
    When I press "escape"
    And I quit in spite of the question, and resume
    Then the screen shows "/agent-teams retry ada"
    And nothing on screen is meant for the model
    When I enter "/agent-teams"
    Then the list is "ada · interrupted"

  Scenario: While workers go on, nothing takes the job for finished
    Given todo, notify, recap and a simulated keyboard are on
    And Pi is open in a terminal 80 columns wide
    When the leader lists todos, delegates to two workers and ends its turn
    And the first worker reports
    Then the keyboard shows thinking, and there was no reminder, notification or recap
    When the second worker reports
    Then there is one reminder, one "Finished" and one recap, and the keyboard shows unread
