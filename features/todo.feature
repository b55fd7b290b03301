Feature: todo
  The model keeps a list, and the user watches it.

  Background:
    Given only the plugin "todo"

  Scenario: The list survives a reload and compaction, and follows the branch
    Given compaction keeps almost nothing
    And Pi is running
    When the model lists three todos and finishes the first
    Then the widget shows "1/3 done"
    And the model got 3 requests
    When I reload
    And I send "/todos"
    Then the last notice is "Todo: 1/3 done⏎✓ #1 alpha⏎○ #2 beta⏎○ #3 gamma"
    When the session is compacted to a summary that omits them
    And I send "go on"
    Then the last request lists "#1 [done] alpha⏎#2 [open] beta⏎#3 [open] gamma" once
    When I send "/todos drop 3"
    And I send "and now"
    Then the last request lists "The user has changed the todo list" once
    When I fork from "go on"
    Then the widget shows "gamma"

  Scenario: A pasted list becomes one item for each line
    Given Pi is running
    When I send "/todos add - [ ] alpha⏎⏎2. beta⏎-1 is no bullet"
    Then the last notice is "Todo: 0/3 done⏎○ #1 alpha⏎○ #2 beta⏎○ #3 -1 is no bullet"

  Scenario: The list follows /tree, /new and a resume
    Given Pi is open in a terminal
    And the model will list three todos and finish the first
    When I enter "work"
    Then the screen shows "○ #3 gamma"
    When I go back in the tree to "work"
    Then the screen does not show "○ #3 gamma"
    When I go back in the tree to "Paused."
    Then the screen shows "○ #3 gamma"
    When I start a new session
    Then the screen does not show "○ #3 gamma"
    And a Pi that resumes the first session shows "○ #3 gamma"

  Scenario: A compaction in the middle of a run leaves no request without the list
    Given compaction keeps almost nothing
    And Pi is running
    When the model lists three todos and finishes the first
    And the next request overflows the context
    Then the last request lists "#1 [done] alpha⏎#2 [open] beta⏎#3 [open] gamma" once

  Scenario: One reminder for each user turn in the terminal, and none after an abort
    Given Pi is open in a terminal 30 columns wide
    And the model will list wide todos and stop, twice
    When I enter "work"
    Then the screen shows "Second stop."
    And the screen shows "0/2 done"
    And the run has ended
    When I interrupt the next reply
    And I ask again, and the model stops twice more
    Then the model was reminded in requests 3 and 6 of 6

  Scenario Outline: An approved plan fills the list before the model starts
    Given only the plugin "todo,plan-mode"
    And Pi is running
    When the model writes a plan and I choose "<choice>"
    Then the last request lists "#1 [open] Dig⏎#2 [open] Plant" once
    And the widget shows "0/2 done"

    Examples:
      | choice                       |
      | Implement here               |
      | Implement in a fresh session |

  Scenario: The tool is cheap, and a child may not use it
    Given a plugin that starts children
    And Pi is running
    Then the tool takes at most 650 characters of a request
    And a child's call of it is refused

  Scenario: Lists that a model sends as JSON text are lists
    Given the model sends lists as JSON text, and fills every parameter
    And Pi is running
    When the model lists three todos and finishes the first
    And I send "/todos"
    Then the last notice is "Todo: 1/3 done⏎✓ #1 alpha⏎○ #2 beta⏎○ #3 gamma"

  Scenario: Parameters that a model fills without meaning them change nothing
    Given Pi is running
    When the model sends its todos with a placeholder in every other parameter
    And I send "/todos"
    Then the last notice is "Todo: 1/3 done⏎✓ #1 alpha⏎○ #2 beta⏎○ #3 gamma"
