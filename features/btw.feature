Feature: btw
  A side question gets an answer at once, from a read-only fork that the main conversation never sees.

  Background:
    Given only the plugin "btw"

  Scenario Outline: The side request repeats the main one, at rest and in the middle of a tool call
    Given the provider speaks "<api>"
    And Pi is running
    When I send "remember MARK"
    And I ask "what did I say?"
    Then the side request repeats the last main request, and ends with "what did I say?"
    When the agent starts a slow command
    And I ask "what is it doing?"
    Then the side request repeats the last main request, and ends with "what is it doing?"
    And the slow command runs once, and the main run completes
    And no main request has anything of btw's

    Examples:
      | api                  |
      | openai-completions   |
      | openai-responses     |
      | anthropic-messages   |
      | google-generative-ai |

  Scenario: Main requests are as they would be without btw
    When one conversation is held with no plugin, and again with side questions
    Then their main requests are the same, byte for byte

  Scenario: After compaction
    Given Pi is running on a compacted session
    When I ask "first?"
    And I send "go on"
    Then the main request starts as the side request did
    When I ask "second?"
    Then the side request repeats the last main request, and ends with "second?"
    And the side request has "SUMMARY"

  Scenario: With vision rewriting the context
    Given Pi is running with vision, and has had an image described as "A RED DOT"
    When I ask "what was in it?"
    Then the side request repeats the last main request, and ends with "what was in it?"
    And the side request has "A RED DOT"
    And the model got 3 requests

  Scenario: A provider that an extension registers, with its own API
    Given an extension's provider that answers with the key it was given
    And Pi is running with "--model own/echo"
    When I send "/btw hi"
    Then one notice says "own key: from-extension"
    When Pi is restarted with "--model own/echo --api-key dummy"
    And I send "/btw hi"
    Then one notice says "own key: dummy"

  Scenario: It reads and cannot write
    Given a tool that changes the session's state
    And Pi is running
    When the side agent tries to write in three ways, and then reads in two
    Then nothing changed, and the answer lists what it did and what that cost

  Scenario: A side agent that never stops using tools is stopped
    Given Pi is running
    When the side agent reads a file for ever
    Then one notice says "Stopped after 50 tool calls"

  Scenario: Line separators in a child's reply arrive unchanged
    Given Pi is running
    When a side answer holds U+2028 and U+2029
    Then they are unchanged in the notice, the session file and the follow-up's request

  Scenario: Over RPC an answer streams into a widget, and can be cancelled alone
    Given Pi is running
    And the model is in the middle of answering "work"
    When two side answers stall after "ONE" and "TWO"
    Then each has a widget
    When I send "/btw --cancel"
    Then both end as cancelled, and their widgets go
    When the model finishes
    Then the main reply is complete
    When two side answers stall after "ONE" and "TWO"
    Then each has a widget
    And a new session has no widget and no thread

  Scenario: Threads outlast a restart, take follow-ups, and can be handed over and cleared
    Given Pi is running
    When I send "hello"
    And I ask "which port?" and am told "Port 80."
    And Pi is restarted with "--continue"
    And I send "/btw"
    Then one notice says "Port 80."
    When I send "the port moved"
    And I ask "--more and now?" and am told "Port 81."
    Then the side request repeats the last main request, and ends with "and now?"
    And the side request has "Port 80."
    When I send "/btw --send use it"
    Then the main agent is told "Port 81." and "use it"
    Given the model will say "In short, 81."
    When I send "/btw --summary"
    Then the main agent is told "In short, 81." and "summary"
    When I send "/btw --clear"
    And I answer the editor of a bare /btw with "two⏎lines"
    Then the side request repeats the last main request, and ends with "two⏎lines"

  Scenario: A follow-up keeps what was read, until the main conversation or its model changes
    Given Pi is running
    When I send "hello"
    And the side agent reads a file that holds "PAGE"
    And I ask "--more and then?"
    Then the side request extends the one before, and has "PAGE"
    When the main model is changed to "reasoning"
    And I ask "--more and on this model?"
    Then the side request goes to "reasoning" with "and then?" and without "PAGE"
    When I send "NEWS"
    And I ask "--more and now?"
    Then the side request goes to "reasoning" with "NEWS" and without "PAGE"

  Scenario: The demo answers a follow-up as a side question
    Given Pi is running
    When I send "hello"
    Then the demo's model answers "why?" and "--more and then?" with "2 messages"

  Scenario: A session of the first release opens
    Given Pi is running on the first release's session
    When I pick the only thread from the list
    Then one notice says "It is 8080."

  Scenario: Another model, from the settings or the environment
    Given the global settings
      """
      {"btw": {"model": "scripted/reasoning"}}
      """
    When I run Pi in print mode with "/btw hi"
    Then the answer is on standard error, from the model "reasoning"
    Given the variable BTW_MODEL is "vision"
    When I run Pi in print mode with "/btw hi"
    Then the answer is on standard error, from the model "vision"
    Given the variable BTW_MODEL is "visoin"
    When I run Pi in print mode with "/btw hi"
    Then it fails with "Did you mean scripted/vision"

  Scenario: Escape cancels the side answer, then closes the overlay, and the main reply completes
    Given Pi is open in a terminal
    When the main reply and a side answer are both streaming
    And I press "escape"
    Then the screen shows "Cancelled"
    When I press "escape"
    Then the screen does not show "Side so far"
    And the main reply goes on to its end

  Scenario Outline: The overlay scrolls, takes follow-ups, copies, browses and hands over
    Given a stand-in clipboard
    And Pi is open in a terminal <columns> columns wide
    When I ask in the terminal for a long answer
    Then the overlay is at rest with "item 60"
    When I press "home"
    Then the heading is drawn as Markdown
    Given the model will say "Because."
    When I enter "why?"
    Then the overlay is at rest with "Because."
    When I press "ctrl+x"
    Then the clipboard holds "Because."
    When I press "ctrl+t"
    Then the screen shows "1 thread"
    And the screen shows "界…"
    When I press "n"
    Then the screen shows "Ask a side question"
    Given the model will say "Second answer."
    When I enter "another"
    Then the overlay is at rest with "Second answer."
    When I press "ctrl+t"
    Then the screen shows "2 threads"
    When I press "x"
    Then the screen shows "1 thread"
    When I press "enter"
    Then the overlay is at rest with "Because."
    When I press "ctrl+s"
    Then the main agent is told "Because." and "why?"
    And the screen does not show "ctrl+t"

    Examples:
      | columns |
      | 100     |
      | 30      |

  Scenario: A window gets a fork of the current branch, and the question as text
    Given a stand-in launcher, and a stand-in for Pi
    And Pi is running
    When I send "/btw --window too early"
    Then one notice says "nothing to fork"
    When I send "hello"
    And I open a window with a question full of shell syntax
    Then the stand-in got the session and the question, and nothing else ran

  Scenario: A launcher that fails says why
    Given the variable PI_BTW_LAUNCH is "echo no display >&2; false {cmd}"
    When I run Pi in print mode with "hello"
    And I run Pi in print mode on the last session with "/btw --window hi"
    Then it fails with "no display"

  Scenario: In tmux, the fork opens in a pane
    Given a tmux server of the test's own
    And Pi is running
    When I send "remember MARK"
    And I send "abandoned"
    And I go back to the first reply
    And I send "/btw --window /quit @now"
    Then a second pane's Pi asks "/quit @now", knowing "remember MARK" and not "abandoned"

  Scenario: An image that is attached to a question stays with its thread
    Given Pi is running with "--model scripted/vision"
    When I ask "/btw what is this?" with an image attached
    Then the side agent sees the image with "what is this?"
    When I send "the main conversation moves on"
    And I send "/btw --more and its colour?"
    Then the side agent sees the image with "and its colour?"
    And the main agent has seen no image
    When I ask "/btw --send" with an image attached
    Then one notice says "An image needs a question."

  Scenario: The question stays in view above a long answer
    Given Pi is open in a terminal of 80 by 24
    When I ask "why is the sky blue?" and the answer is longer than the screen
    Then the screen shows "why is the sky blue?" once, and the end of the answer
