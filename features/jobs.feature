Feature: jobs
  The model runs commands in the background. They wake it, pass every gate, and never outlive it.

  Background:
    Given only the plugin "jobs"

  Scenario: A server gets ready, and a failed build wakes the model once
    Given Pi is running
    When the model starts "server" as "echo up on port 4000; sleep 600", until "port (?P<port>\d+)"
    Then the tool returns "port=4000"
    When the model starts "build" as a long build that will fail
    Then the row above the editor shows "server ready" and "build"
    When the build may end
    Then the model is woken with "exited with code 2" and "error: no wick"
    And the model got 5 requests
    And there are no notices

  Scenario: An end that the model has seen wakes nobody
    Given Pi is running
    When the model starts a job and waits for it
    Then the tool returns "exited with code 0"
    When I send "anything else?"
    Then the model was told "all built" once

  Scenario: A watched line wakes the model, and a flood is cut off
    Given Pi is running
    When the model starts "log" as "cat", watching "FAIL (?<test>\w+)"
    And I send "/jobs send log FAIL lamps<enter>FAIL wicks"
    Then the model is woken with "test=lamps" and "test=wicks"
    When the model starts "flood" as "yes FAIL | head -n 100000; cat", watching "FAIL"
    Then the model is woken with "too often" and "more lines"

  Scenario: The model uses a REPL
    Given Pi is running
    When the model starts Python in a terminal
    And the model sends "6 * 7"
    Then the tool returns "42"
    When the model sends "import time; print('busy', flush=True); time.sleep(600)" and then "<ctrl+c>"
    Then the tool returns "KeyboardInterrupt"
    When the model sends "exit(0)"
    Then the tool returns "exited with code 0"

  Scenario Outline: The user ends a wait, and not the job
    Given Pi is running
    And the model is waiting for a job
    When I <interrupt>
    Then the job still runs

    Examples:
      | interrupt                |
      | press Escape             |
      | write to the model again |

  Scenario: guard judges a job, and text that is sent to a shell
    Given only the plugin "jobs,guard"
    And a repository with uncommitted work
    And Pi is running
    When the model starts "git reset --hard" and I refuse
    And the model starts a shell
    And the model sends "git reset --hard" and I refuse
    And the model sends "cd src"
    And the model sends "victim=draft.py"
    And the model sends "rm $victim" and I refuse
    And the model sends "git reset \"
    Then the tool fails with "whole commands"
    When the model sends "<up><enter>"
    Then the tool fails with "whole commands"
    And the repository is as it was

  @linux
  Scenario: Plan mode binds new jobs, and those that already ran
    Given only the plugin "jobs,plan-mode"
    And a repository with uncommitted work
    And Pi is running
    When the model starts Python in a terminal
    And the model starts a shell
    And I send "/plan start"
    And the model sends "touch new.txt"
    Then the tool fails with "must be read-only now"
    When the model sends "open('new.txt', 'w')" to "python"
    Then the tool fails with "must be read-only now"
    When the model starts "write" as "touch new.txt", until "never"
    Then the tool fails with "exited with code 1"
    When the model starts a shell
    And the model sends "touch new.txt; head -n 1 README.md; echo status $?"
    Then the tool returns "status 0"
    And the repository is as it was

  Scenario: undo takes back what the model waited for, and says what it may not cover
    Given only the plugin "jobs,undo"
    And a repository with uncommitted work
    And Pi is running
    When the model waits for a job that writes a file
    And I undo
    Then the repository is as it was
    And I was told that a job's changes may not be covered

  Scenario Outline: Nothing is left behind
    Given Pi is running
    When the model starts a job with a process that has left its group
    And <ending>
    Then none of its processes is left
    And its logs are gone

    Examples:
      | ending                   |
      | Pi quits                 |
      | Pi is killed             |
      | the host is killed       |
      | the supervisor is killed |
      | I start a new session    |

  Scenario: A job survives /reload, and its loss to a crash is told
    Given Pi is running
    When the model starts "build" as a long build that will fail
    And the model starts a job with a process that has left its group
    And I reload
    And the build may end
    Then the model is woken with "exited with code 2" and "error: no wick"
    When I reload
    And Pi is killed
    Then none of its processes is left
    When Pi is restarted with "--continue"
    And I send "go on"
    Then the model was told "no longer run, and their logs are gone: daemon" once

  Scenario: Print mode waits for a build, and not for a server
    When print mode starts a server and a build
    Then it prints "The build is done."
    And none of its processes is left

  Scenario: A key moves a bash call into the background, where I follow and stop it
    Given Pi is open in a terminal 80 columns wide
    And the model is running a slow bash command
    When I press "ctrl+alt+b"
    Then the model gets its output so far, and the job's name
    And the screen shows "1 job"
    When I enter "/jobs"
    Then the screen shows "running for"
    When I press "enter"
    And the build may end
    Then the screen shows "second half"
    When I press "ctrl+x"
    Then the screen shows "stopped"
    And none of its processes is left

  Scenario: I type into a job
    Given Pi is open in a terminal 80 columns wide
    And the model has started a job that asks a question
    When I enter "/jobs ask"
    Then the screen shows "Type a line"
    When I enter "Ada"
    Then the screen shows "Hello, Ada."

  Scenario Outline: The tool is not offered where bash would not run a command
    Given bash is <changed>
    When I send "hello"
    Then the model was not offered the tool
    And one notice says "<why>"

    Examples:
      | changed  | why                          |
      | off      | bash, and it is off          |
      | replaced | an extension has replaced or |
