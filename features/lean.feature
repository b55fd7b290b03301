Feature: lean
  Old tool traffic leaves the context when that saves money, and the model can get any of it back.

  Background:
    Given only the plugin "lean"

  Scenario Outline: A long task sheds its old reads in batches, and recall returns one exactly
    Given the provider speaks "<api>"
    And Pi is running
    When the model reads a large file and works on for a long time
    Then the last request has a placeholder that names "big.txt", and none of its text
    And each request extends the one before it, but for 1 batch
    And the provider refused nothing
    And the session file still has the text
    When the model recalls that placeholder
    Then it gets the text exactly

    Examples:
      | api                  |
      | openai-completions   |
      | openai-responses     |
      | anthropic-messages   |
      | google-generative-ai |

  Scenario: The user sees what was saved, turns lean off, and forks from before that
    Given Pi is running
    When the model reads a large file and works on for a long time
    And I send "/lean"
    Then the report has bars, and says what was saved
    When I send "first question"
    And I send "/lean off"
    And I send "second question"
    Then the last request has the large file's text
    When Pi is restarted with "--continue"
    And the model works on for a long time
    Then the last request has the large file's text
    When I fork from "first question"
    And I send "third question"
    Then the last request has a placeholder that names "big.txt", and none of its text

  Scenario: A copied placeholder never reaches a file
    Given Pi is running
    When the model reads a large file and works on for a long time
    And the model writes that placeholder into "big.txt"
    Then the write is refused with the way to get the text, and the file is whole

  Scenario: A long log keeps the error that Pi's own tail would lose
    Given Pi is running
    When a command prints an error, then 5,000 more lines, and fails
    Then the model gets the error, the end and the exit code in under 13,000 characters
    When the model prints the same log with cat
    Then it gets what stock Pi would give it

  Scenario: After Pi's compaction the model has the user's own words, and can search what is gone
    Given compaction keeps almost nothing
    And Pi is running
    When I send "Never touch the vendor folder."
    And the model reads a large file and works on for a long time
    And Pi compacts to a summary that says nothing
    And I send "carry on"
    Then the last request says "Never touch the vendor folder." once, before "carry on"
    When the model searches for "line 7 of big.txt" and recalls the first match
    Then it gets the text exactly

  Scenario: /lean compact needs no model
    Given compaction keeps almost nothing
    And Pi is running
    When the model edits a file, commits, and leaves a test failing
    And I send "/lean compact"
    And I send "carry on"
    Then the model got 6 requests
    And the summary has the goal, the instructions, the file, the commit and the failing test

  Scenario Outline: Signed thinking survives a run, and leaves with the batch between two runs
    Given the provider speaks "<api>"
    And the model signs its thinking
    And Pi is running
    When the model reads a large file and works on for a long time
    Then each request extends the one before it, but for 0 batches
    When I send "next"
    Then the last request has a placeholder that names "big.txt", and none of its text
    When I send "/lean off"
    And I send "and next"
    Then the last request has the large file's text
    And the provider refused nothing

    Examples:
      | api                |
      | anthropic-messages |
      | openai-responses   |

  Scenario: The bars fit a small terminal
    Given Pi is open in a terminal 80 columns wide
    When I enter "/lean"
    Then the screen shows "System prompt"
    And the screen shows "Tool definitions"
    And the screen shows "Nothing has been left out yet."
