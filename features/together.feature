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

  Scenario: What is queued behind a goal waits until the goal is met
    Given only the plugin "goal,continue,watchdog"
    And Pi is running
    And the model is in the middle of answering "first"
    And the model will fail a round, ask "Which lamp?", meet a spent quota, and light the lamp
    When I send "/queue /goal light the lamp --until 'cat lamp.txt'"
    And I send "/queue commit it"
    And the model finishes
    Then the queue shows "after your answer · next: commit it"
    When I answer "the red one", and retry once the quota is waited for
    Then the model was prompted with "first, light, [goal], the, commit"

  Scenario: Nothing takes the model past a goal's limit
    Given only the plugin "goal,continue,todo"
    And Pi is open in a terminal
    When a goal of one round fails, with an item open and a prompt queued
    Then the screen shows "held: /queue resume"
    And the screen shows "Goal paused"
    And the model gets no request until I write

  Scenario: Plan mode keeps todo from asking for work
    Given only the plugin "plan-mode,todo,continue"
    And Pi is open in a terminal
    When I plan with an item open, and queue "then this"
    Then "then this" is the next thing that the model hears

  Scenario Outline: A goal follows the model into a worktree
    Given only the plugin "goal,continue,worktree,undo"
    When the model enters a worktree to meet a goal, <how>
    Then the goal is met there after one round, and my checkout is as it was

    Examples:
      | how           |
      | over RPC      |
      | in print mode |

  Scenario: A plan's review outlasts a job's end, and the queue waits for the verdict
    Given only the plugin "plan-mode,jobs,continue"
    And Pi is running with "--plan"
    When the model starts a server and submits a plan, with "then this" queued
    Then the queue shows "after your answer · next: then this"
    When the job ends and wakes the model
    And I approve the plan
    Then the plan is implemented before "then this" is sent

  Scenario: What I made in a worktree comes home: a memory, a worker's branch, and a turn to undo
    Given only the plugin "worktree,undo,memory,agent-teams"
    And I work in a worktree, where I save a memory and a worker leaves changes unapplied
    When I leave the worktree and apply it
    And I send "/agent-teams apply ada"
    Then my checkout has the work of both, and the model still knows the memory
    And two undos leave my checkout as it was
