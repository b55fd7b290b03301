Feature: plan-mode
  The model reads, asks and writes a plan. Nothing changes until the user ends plan mode.

  Background:
    Given only the plugin "plan-mode"
    And the sample project

  Scenario: The shell reads freely, and nothing writes
    Given Pi is running with "--plan"
    Then every shared shell case holds
    And these commands run
      | cd src && ls *.py            | app.py    |
      | grep -r alpha . 2>/dev/null  | notes.txt |
      | git stash list && echo empty | empty     |
    And these commands are refused, with the rule
      | cat > f <<END⏎text⏎END       |
      | echo a > f                   |
      | sed -i s/alpha/x/ notes.txt  |
      | ls; touch f                  |
      | touch f                      |
    And the model cannot write
    And the project is unchanged

  Scenario: An extension's subagent is refused
    Given a JavaScript extension with a tool that starts a child Pi
    And Pi is running with "--plan"
    When the model starts a child that writes, edits and touches
    Then the tool fails with "subagent is refused"
    And the project is unchanged
    When I send "/plan exit"
    And the model starts a child that writes, edits and touches
    Then the child has changed the project

  Scenario Outline: The prompt cache holds, and the mode outlasts a reload and a restart
    Given the file "AGENTS.md" in the project directory
      """
      MARK
      """
    And the file "plan-mode.json" in the agent directory
      """
      <settings>
      """
    And Pi is running
    When I send "hello"
    And I send "/plan start"
    And I reload
    Then the model cannot write
    And the last request went to "<planner>"
    When Pi is restarted with "--continue"
    Then the model cannot write
    And the last request went to "<planner>"
    And the status line says "plan mode"
    When I send "/plan exit"
    Then the model can write
    And the last request went to "text"
    And the status line is empty
    And every request has the same tools, and its model's one system prompt with "MARK"
    And every request extends the one before
    And the default model is still "text"
    And there are no warnings

    Examples:
      | settings                                    | planner |
      | {}                                          | text    |
      | {"provider": "scripted", "model": "vision"} | vision  |

  Scenario: Compaction approves nothing
    Given the global settings
      """
      {"compaction": {"keepRecentTokens": 1}}
      """
    And Pi is running
    When I send "hello"
    And the model submits a plan
    And I dismiss the review
    And the session is compacted
    Then the model cannot write
    And the model was told where the plan is
    When I ask for the review
    Then the review shows the whole plan
    And the project is unchanged

  Scenario: Feedback, an edit, and approval
    Given Pi is running
    When the model submits a plan
    And I send the feedback "use a cache" and the model revises the plan
    And I edit the plan to "# Mine⏎⏎Do it my way."
    And I choose "Implement here"
    Then the model is asked to implement "Do it my way."
    And the only plan file is "tidy-the-notes.md", and holds "Do it my way."
    And the model can write

  Scenario: A fresh session starts from the plan, on the earlier model
    Given the variable PI_PLAN_MODE_MODEL is "scripted/vision"
    And Pi is running with "--plan"
    When I send "/plan exit"
    And I switch to the model "reasoning"
    And the model submits a plan
    Then the last request went to "vision"
    When I choose "Implement in a fresh session"
    Then the model is asked to implement "Sort the lines."
    And that is the only message of a session called "Tidy the notes"
    And the last request went to "reasoning"
    And the model can write
    And there are no warnings

  Scenario: Only the user ends plan mode
    Given Pi is running
    When the model submits a plan
    And I choose "Keep planning"
    And the model says "/plan exit"
    Then the model cannot write

  Scenario: Print mode prints the plan, and a later run approves it
    Given the model will try to write and then submit a plan
    When I run Pi with "--plan -p 'tidy up'"
    Then it prints the plan
    And the project is unchanged
    Given the model will say "Implemented."
    When I run Pi with "--continue -p '/plan fresh'"
    Then it prints "Implemented."
    And the model is asked to implement "Sort the lines."

  Scenario: In a small terminal, the plan has the screen and stays there during feedback
    Given the model will submit a plan of 30 steps, and then revise it
    And Pi is open in a terminal of 80 by 24 with "--plan 'tidy up'"
    Then the screen shows at least 17 steps, and every choice on one line
    When I scroll to the last step and type "skip the lamp"
    Then the screen shows "30. Step"
    When I press "enter"
    Then the screen shows "Changed since the last revision"
    And the screen shows "1 added, 1 edited, 1 removed"
    And the screen shows "- 2. Step b of the work"
    And the screen shows "+ 30. Check it"
    And the model heard "Revise the plan" and "skip the lamp"

  Scenario: In the terminal, the flag keeps its prompt and the shortcut toggles the mode
    Given the model will ask a question and then submit a plan
    And Pi is open in a narrow terminal with "--plan 'tidy up'"
    Then the screen shows "2. Reversed"
    When I press "down"
    And I press "enter"
    Then the screen shows "Implement in a fresh session"
    And the screen shows "1. Sort the lines."
    And the model heard "tidy up" and "The user answered: Reversed"
    When I press "escape"
    Then the screen does not show "Implement here"
    When I press "ctrl+alt+p"
    Then the screen shows "Plan mode is off."
    And the screen does not show "plan mode"
    When I press "ctrl+alt+p"
    Then the screen shows "plan mode"
    Given the model will say "Implemented."
    When I enter "/plan review"
    Then the screen shows "Implement here"
    When I press "right"
    And I press "enter"
    Then the screen shows "Implemented."
    And the screen does not show "plan mode"
