Feature: continue
  Snippet commands wrap what was typed, and `continue` picks up a run that did not finish.

  Background:
    Given only the plugin "continue"

  Scenario: Snippets fill the editor and send nothing
    Given the global settings
      """
      {"continue": {"snippets": {
        "ct": ["create a todo:", "Not yet."],
        "fix": "Repair",
        "raw": {"suffix": "Continue", "punctuate": false}
      }}}
      """
    And Pi is running
    Then typing gives these editor texts
      | typed                 | editor                                   |
      | /c finish the tests   | finish the tests. Continue               |
      | /continue finish      | finish. Continue                         |
      | /c ship it!           | ship it! Continue                        |
      | /c                    | Continue                                 |
      | /continue             | Continue                                 |
      | /c one⏎⏎two           | one⏎⏎two⏎⏎Continue                       |
      | /c⏎one                | one. Continue                            |
      | /ct one⏎⏎two          | create a todo:⏎⏎one⏎⏎two⏎⏎Not yet.       |
      | /c +write             | +write. Continue                         |
      | /c write + it         | write + it. Continue                     |
      | /ct update the docs   | create a todo: update the docs. Not yet. |
      | /fix the build        | Repair the build                         |
      | /raw ship it          | ship it Continue                         |
    And the model got 0 requests
    And there are no notices

  Scenario: In the terminal, completion shows the expansion
    Given the global settings
      """
      {"continue": {"snippets": {"ct": ["create a todo:", "Not yet."]}}}
      """
    And Pi is open in a terminal
    When I type "/ct"
    Then the screen shows "create a todo: ‹text›. Not yet."
    When I type " update the docs"
    Then the terminal's editor holds "/ct update the docs"
    And the screen does not show "‹text›"
    When I press "enter"
    Then the terminal's editor holds "create a todo: update the docs. Not yet."
    And the model got 0 requests

  Scenario: A lone plus sends at once
    Given Pi is running
    When I send "/c + write a summary"
    Then the last request is "user: write a summary. Continue"
    And the editor is untouched

  Scenario: A lone plus waits for a busy agent
    Given Pi is running
    And the model is in the middle of answering "first"
    When I send "/c + write a summary"
    And the model finishes
    Then the last request is "user: first | assistant: Half | user: write a summary. Continue"

  Scenario: A lone plus works in print mode
    Given the model will say "Summary."
    When I run Pi in print mode with "/c + write a summary"
    Then it prints "Summary."

  Scenario: Layers and included files
    Given the file "first.yaml" in the agent directory
      """
      a: First
      b: First
      no: Yes
      """
    And the file "second.json" in the home directory
      """
      {"b": "Second", "d": "Second"}
      """
    And the global settings
      """
      {"continue": {"snippets": {"d": "Inline", "e": "Global", "f": "Global", "c": null,
                                 "_include": ["first.yaml", "~/second.json"]}}}
      """
    And the project settings
      """
      {"continue": {"snippets": {"e": "Project", "f": null}}}
      """
    And Pi is running with "--approve"
    Then typing gives these editor texts
      | typed | editor    |
      | /a x  | First x   |
      | /b x  | Second x  |
      | /d x  | Inline x  |
      | /e x  | Project x |
      | /no x | Yes x     |
    And there is no command "c"
    And there is no command "f"

  Scenario: An edit to an included file shows at the next start
    Given the file "snippets.yml" in the agent directory
      """
      old: Old
      """
    And the global settings
      """
      {"continue": {"snippets": "snippets.yml"}}
      """
    And Pi is running
    And the file "snippets.yml" in the agent directory
      """
      new-one: New
      """
    When Pi is restarted
    Then there is a command "new-one"
    And there is no command "old"

  Scenario: One bad snippet is named and the others work
    Given the global settings
      """
      {"continue": {"snippets": {"bad": 7, "fix": "Repair"}}}
      """
    And Pi is running
    When I send "/fix it"
    Then the editor holds "Repair it"
    And one notice says "bad"

  Scenario Outline: An aborted run is picked up with no new message
    Given the provider speaks "<api>"
    And Pi is running
    And a run was aborted after its tool call finished
    When I send "<typed>"
    Then the model got 3 requests
    And the last request repeats the one before
    And the tool ran once
    And the context holds no broken reply and no message of ours

    Examples:
      | api                  | typed     |
      | openai-completions   | /continue |
      | openai-responses     | continue  |
      | anthropic-messages   | CONTINUE  |
      | google-generative-ai | 继续      |

  Scenario Outline: A failed run is picked up, and a reply cut at the limit is kept
    Given the provider speaks "<api>"
    And Pi is running
    And the model will fail twice and then stop at its output limit with "Part one"
    When I send "write"
    And I send "/continue"
    And I send "continue"
    Then the last request is "user: write"
    When I send "<typed>"
    Then the last request is "user: write | assistant: Part one | user: Continue"

    Examples:
      | api                  | typed     |
      | openai-completions   | continue  |
      | openai-responses     | /continue |
      | anthropic-messages   | /continue |
      | google-generative-ai | 继续      |

  Scenario: A run is picked up after a restart, in print mode
    Given Pi is running
    And a run was aborted after its tool call finished
    And the model will say "Finished."
    When I run Pi in print mode on the last session with "continue"
    Then it prints "Finished."
    And the last request repeats the one before
    And the tool ran once

  Scenario: Escape and continue in the terminal
    Given Pi is open in a terminal
    And the model will stall after "Once upon" and then say "The end."
    When I enter "a story"
    Then the screen shows "Once upon"
    When I press "escape"
    Then the screen shows "aborted"
    And the run has ended
    When I enter "continue"
    Then the screen shows "The end."
    And the last request is "user: a story"

  Scenario: After a finished turn, continue is an ordinary message
    Given Pi is running
    And the model will say "One.", be overloaded once, and say "Two."
    When I send "count"
    And I send "continue"
    Then the last request is "user: count | assistant: One. | user: continue"
    When I send "next"
    Then the last request is "user: count | assistant: One. | user: continue | assistant: Two. | user: next"
