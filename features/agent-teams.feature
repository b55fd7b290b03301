Feature: Agent teams
  The leader delegates to workers, and hears each result once, with its true status.

  Background:
    Given only the plugin "agent-teams"
    And a scripted team

  Scenario: A result arrives once, however the leader looks for it
    Given Pi is running
    And "a" will answer "MARK" when it is let go
    When the leader delegates "the task" to "a" after saying "SECRET"
    Then "a" was asked "the task" with the leader's tools, and knows nothing of "SECRET"
    When "a" is let go, and the woken leader inspects and stops it
    Then the leader has read "MARK" once, in 5 requests

  Scenario: A result that lands during the leader's last reply brings one more request
    Given Pi is running
    And "a" will answer "MARK" when it is let go
    When the leader delegates to "a" and is still replying as "a" finishes
    And the leader finishes its reply
    Then the leader has read "MARK" once, in 3 requests

  Scenario: Escape loses no result, and starts no run
    Given Pi is open in a terminal
    And "a" will answer "MARK" when it is let go
    When Escape interrupts the leader while the result of "a" waits, and I prompt again
    Then the leader has read "MARK" once, in 3 requests

  Scenario: A provider's failure is reported as that
    Given Pi is running
    And the model of "a" will refuse with "No such luck"
    When the leader delegates "the task" to "a" after saying "go"
    Then the leader hears "a: failed"
    And the leader hears "No such luck"

  Scenario: A finished worker leaves no process
    Given Pi is running
    And "a" will leave a process in the background and then finish
    When the leader delegates "the task" to "a" after saying "go"
    Then the leader hears "a: completed"
    And that process ends

  Scenario: After a crash no process is left, and the work goes on from its transcript
    Given Pi is running
    And "a" will leave a process in the background and then stall
    When the leader delegates "the task" to "a" after saying "go"
    And Pi is killed
    Then that process ends
    When the session is resumed, and the interrupted work is assigned to a new worker "b"
    Then the leader hears "b: completed"
    And "b" was asked "the task" after the earlier call of "nohup"

  Scenario Outline: A change is stored by the time that its call returns
    Given Pi is running
    When <process> is killed the moment that a call to <action> returns
    And Pi is restarted with "--continue"
    And I send "/agent-teams"
    Then one notice says "<line>"

    Examples:
      | process  | action   | line                   |
      | Pi       | create   | to do · Paint          |
      | Pi       | delegate | needs retry · the task |
      | the host | start    | a · idle               |

  Scenario Outline: Unread mail outlasts <event>, and is read once
    Given Pi is running
    And "a" has read "OLD" from the leader, and is in the middle of a reply
    And "b" waits in the queue
    When both get "NEWS" from the leader and "NOTE" from me, just before <event>
    Then the leader is told that "a" and "b" each have 2 unread messages
    When each is assigned its work again
    Then "a" has read each of "OLD NEWS NOTE" once
    And "b" has read each of "NEWS NOTE" once
    When I reload
    And I send "/agent-teams tell a AGAIN"
    Then "a" has read each of "OLD NEWS NOTE AGAIN" once

    Examples:
      | event               |
      | a reload            |
      | a crash of Pi       |
      | a crash of the host |

  Scenario: Print mode waits for the work, with every plugin loaded, and then exits
    Given every plugin is loaded
    And "a" will take three seconds to answer "MARK"
    When the leader delegates to "a" in print mode, and answers its report with "All done."
    Then it prints "All done."
    And the leader has read "MARK" once, in 3 requests
    And Pi has left no process

  Scenario: A worktree worker edits only its branch
    Given a git repository
    And Pi is running
    And "a" will write to the working directory that its prompt names
    When the leader delegates to "a" in a worktree
    Then the leader hears "made.txt"
    And the branch that the report names holds the edit, and the checkout is clean

  Scenario: A failed commit keeps the worktree
    Given a git repository
    And git cannot add text files, and commits are signed with a missing program
    And Pi is running
    And "a" will write to the working directory that its prompt names
    When the leader delegates to "a" in a worktree
    Then the leader hears "the commit failed"
    And the folder that the report names holds the edit

  Scenario: A misspelt name is an error
    Given Pi is running
    When the leader starts "reviewer" and sends a message to "reviwer"
    Then the tool fails with "The team is: leader, reviewer."
    And the model got 4 requests

  Scenario Outline: A fork repeats the leader's request
    Given the provider speaks "<api>"
    And Pi is running
    When the leader delegates to a fork of the role "scout", which tries to write
    Then the fork's first request repeats 99% of the leader's, and its write was refused

    Examples:
      | api                |
      | openai-completions |
      | anthropic-messages |

  Scenario: The console shows a worker live, passes on what I type, and stops it
    Given Pi is open in a terminal 60 columns wide
    And "ada" will stream "Looking closely" twice without ending
    When I have the leader delegate "Survey the lamp" to "ada"
    Then the screen shows "thinking"
    When I enter "/agent-teams"
    Then the screen shows "ada · working"
    When I press "tab"
    Then the screen shows "in progress · Survey the lamp"
    When I press "tab"
    Then the screen shows "→ scout"
    When I type "library question"
    Then the screen shows "→ researcher"
    When I press "tab"
    Then the screen shows "→ ada"
    When I press "enter"
    Then the screen shows "Message ada"
    When I enter "hurry up"
    Then the screen shows "› you (unread): hurry up"
    When "ada" is let go
    Then the screen shows "› you: hurry up"
    And the screen shows "Looking closely, again"
    And the screen does not show "unread"
    When I press "ctrl+x"
    Then the screen shows "Stop ada?"
    When I press "y"
    Then the leader hears "The user stopped it."
    And the leader is not advised to retry the work

  Scenario: A narrow console keeps costs, keys and my draft in sight, however large the team
    Given Pi is open in a terminal 40 columns wide
    When the leader has a finished worker, 12 that work, and "lin" who asks a long question
    Then the screen shows "lin"
    And the screen shows "7 more"
    When I enter "/agent-teams"
    Then the screen shows "→ lin · asking · $0.001"
    And the screen shows "a-long-name-a-l…a-long-0 · work"
    And the screen does not show "7 more"
    When I press "enter"
    Then the screen shows "それとも青?"
    When I press "tab"
    Then the screen shows "Message a-long-name-a-l…a-long-0"
    And the screen shows "the end of the task"
    And the screen shows "ctrl+x stop"
    When I type "my draft"
    And I press "ctrl+x"
    Then the screen shows "y stop"
    When I press "n"
    Then the screen does not show "y stop"
    And the screen shows "> my draft"
    When I press "shift+tab"
    Then the screen shows "lin · asking"
    When I press "enter"
    Then the leader hears "lin: completed"
    When I press "escape"
    Then the screen shows "q close"
    When I press "down"
    And I press "enter"
    Then the screen shows "the end of the task"
    When I press "escape"
    Then the screen shows "→ a-long-name-a-l…a-long-0"
    When I press "q"
    Then the screen shows "6 more"

  Scenario: A worker's page says why its work ended, even if its transcript is damaged
    Given Pi is open in a terminal
    And the model of "a" will refuse with "No such luck"
    When I have the leader delegate "Survey the lamp" to "a"
    Then the leader hears "a: failed"
    When the transcripts are damaged
    And I enter "/agent-teams"
    Then the screen shows "a · failed"
    When I press "enter"
    Then the screen shows "Survey the lamp: scripted/text failed"
    And the screen shows "without."
    When I press "escape"
    Then the screen shows "Team · Workers"
    When I press "tab"
    Then the screen shows "needs retry · Survey the lamp"

  Scenario: What I tell a failed worker makes it go on, and the leader learns of it
    Given Pi is running
    And the model of "a" will refuse with "No such luck"
    And "a" will answer "Understood" when it is let go
    When the leader delegates "the task" to "a" after saying "go"
    Then the leader hears "a: failed"
    When "a" is let go
    And I send "/agent-teams tell a⏎NOTE"
    Then one notice says "a: Understood"
    And the leader hears "The user had written to it: NOTE"
    And "a" has read each of "NOTE" once

  Scenario Outline: A command that is incomplete says what it lacks
    Given Pi is running
    When I send "/agent-teams <typed>"
    Then one notice says "<advice>"

    Examples:
      | typed       | advice                          |
      | tell a      | /agent-teams tell <name> <text> |
      | stop        | /agent-teams stop <name>        |
      | stop leader | Name one of its workers.        |
