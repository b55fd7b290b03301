Feature: All plugins together
  With every plugin installed, each still keeps its promises, also beside the JavaScript ones.

  Scenario: Plan mode binds side questions and workers
    Given Pi is running
    When I send "/plan start"
    And a side question tries to write
    And a worker tries to write
    Then each was refused, could still read, and the project is unchanged

  Scenario: A worker asks for Kagi in its own name, the keyboard shows it, and "once" means once
    Given a simulated Kagi and a simulated keyboard
    And Pi is open in a terminal
    When a worker searches twice, one search after the other
    Then the screen shows "[scout] Send this to Kagi?"
    And the keyboard shows that Pi is waiting
    When I press "enter"
    Then the worker got its results and asks again
    When I choose to deny it
    Then the worker was told "denied"

  Scenario: An image is described once for the leader, a side question and a forked worker
    Given Pi is running
    When I send an image, ask a side question, and fork a worker
    Then the vision model got 1 request, and the three others hold its description

  Scenario: A worker's task cannot get an image past a gate
    Given a gate that keeps the model from reading "private.png"
    And Pi is running
    When the leader names "private.png" in a worker's task
    Then no model sees the image, and the worker is told why

  Scenario: Work that a crash interrupted goes on after a resume
    Given Pi is running
    And Pi is killed while a worker is halfway
    When Pi is restarted with "--continue"
    And the leader assigns that work to a new worker
    Then the new worker knows what the first one did, and the leader hears its result once

  Scenario Outline: Each provider API takes every plugin's requests
    Given the provider speaks "<api>"
    And Pi is running
    When the leader sees an image, uses tools, plans, forks a worker, and gets a side question and a recap
    Then every request was accepted, with schemas that each provider allows
    And each of the leader's requests extends the one before
    And the fork and the side question repeat a request of the leader's, within the limit of cache marks

    Examples:
      | api                  |
      | anthropic-messages   |
      | google-generative-ai |
      | openai-completions   |
      | openai-responses     |

  Scenario: Beside the JavaScript peers
    Given the JavaScript set is installed too
    And Pi is running with "--plan"
    Then one notice says "The one from btw is /btw:btw"
    And one notice says "The one from plan-mode is /plan-mode:plan"
    And one notice says "--plan went to"
    When I send "hello"
    And I ask a side question with "/btw:btw"
    Then our side question is answered, and no command reached the model
