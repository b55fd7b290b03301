Feature: Child agents
  A plugin can start an agent inside Pi. It is bound as its leader is, and leaves nothing behind.

  Background:
    Given no installed plugins
    And the children plugin

  Scenario: A fresh child knows only its task, and its cost is the leader's
    Given Pi is running
    When I send "MARK"
    And a child is started with {"system": "You are small.", "model": "reasoning", "tools": ["read"]}
    Then the child ended as "completed"
    And its request holds only its task, its role, its model and the tool "read"
    And the session's cost covers 2 requests

  Scenario: A child's failure is reported as that
    Given Pi is running
    And the model will refuse with "No such luck"
    When a child is started with {}
    Then the child ended as "error" with "No such luck"

  Scenario Outline: A fork repeats its leader's request
    Given the provider speaks "<api>"
    And a JavaScript extension that rewrites the context and <prompt> the system prompt
    And Pi is running
    And the leader is in the middle of a tool call
    When a child is started with {"fork": true, "system": "Be brief.", "tools": ["read"]}
    Then its request extends the leader's and is accepted

    Examples:
      | api                  | prompt   |
      | openai-completions   | replaces |
      | openai-responses     | extends  |
      | anthropic-messages   | extends  |
      | google-generative-ai | replaces |

  Scenario: A JavaScript gate binds the child in its current state, and asks in the child's name
    Given a JavaScript gate that asks once it is armed
    And Pi is running
    When I send "/arm"
    And a child in the folder "sub" runs "touch made", and the user is asked "[kid] Run in sub?" and declines
    Then the child was told "Declined."

  Scenario: With no user, a child's dialog is refused
    Given a JavaScript gate that asks once it is armed
    When a child runs "touch made" in print mode after "/arm"
    Then the child was told "Declined."

  Scenario: A read-only child cannot write, and its leader can
    Given Pi is running
    When a child with {"read_only": true} tries to write in three ways and then lists the files
    Then nothing was written, and the listing worked
    And the leader can still write

  Scenario: A leader's read-only policy binds its child
    Given Pi is running
    When I send "/lock"
    And a child with {} tries to write in three ways and then lists the files
    Then nothing was written, and the listing worked

  Scenario Outline: A child's processes end with it
    Given Pi is running
    When a child leaves a process <how> in the background<end>
    Then that process ends

    Examples:
      | how                         | end                                   |
      | in a session of its own     | , and finishes                        |
      | in a session of its own     | , and Pi is killed before it finishes |
      | whose environment is hidden | , and finishes                        |
      | whose environment is hidden | , and Pi is killed before it finishes |
