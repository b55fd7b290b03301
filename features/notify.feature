Feature: notify
  A desktop notification when a run has really settled, or a dialog is waiting.

  Background:
    Given only the plugin "notify"
    And a stand-in for notify-send
    And the plugins' background tasks are watched

  Scenario: One notification follows a retry and a queued follow-up
    Given Pi is open in a terminal
    When I enter "/name Fix <b> & $(ship)"
    And the model is overloaded once, and I queue a follow-up while it answers
    Then the notifications are
      | Pi · Fix <b> & $(ship) | Finished in |
    And the last came after request 3

  Scenario: An abort is silent, a failure is not, and off is off
    Given Pi is open in a terminal
    When I abort a run
    And I enter "/notify off"
    Then the screen shows "Notifications are off"
    When a run finishes
    And I enter "/notify on"
    Then the screen shows "Notifications are on"
    When a run fails
    Then the notifications are
      | Pi · project | Failed after |

  Scenario: A question is announced, and so is the end of the work that another extension adds
    Given an extension that asks before each tool call and follows the first run with a second
    And Pi is open in a terminal
    When the model calls a tool
    Then the notifications are
      | Pi · project | Waiting for your answer after |
    When I press "enter"
    Then the notifications are
      | Pi · project | Waiting for your answer after |
      | Pi · project | Finished in                   |
    And the last came after request 3

  Scenario: A menu that I open during a run is no news to me
    Given an extension with a command that opens a menu
    And Pi is open in a terminal
    When I open that menu during a run, read it and close it
    Then the notifications are
      | Pi · project | Finished in |

  Scenario: A notifier that does not work is reported once
    Given the global settings
      """
      {"notify": {"command": ["./no-such-notifier"]}}
      """
    And Pi is open in a terminal
    When a run finishes
    Then the screen shows "did not start"
    When a run finishes
    And I enter "/notify status"
    Then the screen shows "Notifications are on"
    And the screen has "did not start" once

  Scenario: Over SSH the terminal is told
    Given the variable SSH_TTY is "/dev/pts/0"
    And the terminal's output is recorded
    And Pi is open in a terminal
    When I enter "/notify test"
    Then the screen shows "Sent:"
    And the terminal got "␛]777;notify;Pi · project;This is a test␇"
    And the terminal's bell rang, since it may not know that sequence
    And there were no notifications

  Scenario: Outside the terminal nothing is sent, and a project cannot name a program
    Given the project settings
      """
      {"notify": {"command": ["notify-send"], "method": "osc777"}}
      """
    And Pi is running with "--approve"
    When I send "hello"
    And I send "/notify test"
    Then one notice says "Outside the terminal, none are sent."
    And one notice says "notify.command can be set only in the global settings"
    And there were no notifications
