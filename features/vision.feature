Feature: vision
  A vision model describes images for a model that cannot see them.

  Background:
    Given only the plugin "vision"
    And a vision model that numbers its answers

  Scenario: One image and ten turns
    Given Pi is running
    When I attach 1 image to "why is the button cut off?"
    And I send 3 more prompts
    And I reload
    And I send 3 more prompts
    And Pi is restarted with "--continue"
    And I send 3 more prompts
    Then the vision model was asked 1 time
    And the vision model was told "why is the button cut off?"
    And the last main request has "SEEN 1" in a user message
    And every main request extends the one before it
    And the transcript has the image and no description
    And there are no notices

  Scenario Outline: An image in a tool result
    Given the provider speaks "<api>"
    And the image file "shot.png"
    And the model will read "shot.png"
    And Pi is running
    When I send "check the layout"
    Then the vision model was asked 1 time
    And the vision model was told "check the layout"
    And the last main request has "SEEN 1" in a tool message

    Examples:
      | api                |
      | openai-completions |
      | anthropic-messages |

  Scenario: Paths in a prompt keep the description that they had
    Given the image file "my shot.png"
    And the image file "other one.png"
    And the file "fake.png" in the project directory
      """
      a secret
      """
    And Pi is running
    When I send "compare 'my shot.png' with other\ one.png and fake.png, then make later.png"
    Then the vision model was asked 2 times
    And the last main request has "not a PNG, JPEG, GIF or WebP image" in a user message
    When "my shot.png" is replaced and "later.png" appears
    And Pi is restarted with "--continue"
    And I send 1 more prompts
    Then the vision model was asked 2 times
    And every main request extends the one before it

  Scenario: Switching to a text-only model, and moving in the tree
    Given a command that moves in the tree
    And Pi is running with "--model scripted/vision"
    When I attach 1 image to "first"
    And I send "second"
    Then no request has a description
    When I switch to the model "text"
    And I send "third"
    Then the last main request has "SEEN 3" in a user message
    And the vision model was told "first"
    When I move the tree to before "second"
    And I send "fourth"
    And Pi is restarted with "--continue --model scripted/text"
    And I send "fifth"
    Then the last main request has "SEEN 3" in a user message
    And the vision model was asked 3 times

  Scenario: Several images are described in parallel, with progress
    Given a vision model that answers only once it has 3 requests
    And Pi is running
    When I attach 3 images to "compare"
    Then the status went from "Describing images 0/3" to "Describing images 3/3" and away
    And the last main request has "TOGETHER" in a user message

  Scenario: Escape stops a description, and the next prompt takes it up
    Given the image file "shot.png"
    And the vision model will stall once
    And Pi is open in a terminal 40 columns wide
    When I enter "look at shot.png"
    And the vision request has arrived
    Then the screen shows "Describing images 0/1"
    When I press "escape"
    Then the screen does not show "Describing images"
    And the run has ended
    When I enter "try again"
    Then the screen shows "OK."
    And the last main request has "SEEN" in a user message

  Scenario: Ctrl+O shows what the model was given
    Given the image file "shot.png"
    And Pi is open in a terminal 80 columns wide
    When I enter "look at shot.png"
    Then the screen shows "OK."
    And the screen shows "described by scripted/vision"
    And the screen does not show "SEEN"
    When I press "ctrl+o"
    Then the screen shows "SEEN"

  Scenario: A follow-up question
    Given the image file "shot.png"
    And Pi is running
    When I attach 1 image to "and shot.png"
    And the model asks "what colour?" of each image
    Then the vision model was asked 4 times
    And the vision model was told "what colour?"
    And the tool returns "SEEN"
    When the model asks about the image "shot.png"
    Then the tool fails with "use the read tool first"

  Scenario: The cheapest model of the same provider, and another only by choice
    Given a dearer vision model of the same provider, and a free one of "other"
    And a text-only model "lone/text"
    And Pi is running with "--model lone/text"
    When I attach 1 image to "look"
    Then the last main request has "No model of lone can see images" in a user message
    And the vision model was asked 0 times
    When I send "/vision model scripted/text"
    Then the last notice is "/vision: scripted/text cannot see images. Choose a model that can."
    When I send "/vision model other/free"
    And I send "again"
    Then the last main request has "SEEN 1" in a user message
    When I send "/vision model default"
    And I switch to the model "text"
    And I send "/vision status"
    Then the last notice is "Vision is on: scripted/vision describes images."

  Scenario: Blocked images go nowhere
    Given the global settings
      """
      {"images": {"blockImages": true}, "vision": {"model": "scripted/vision"}}
      """
    And the image file "shot.png"
    And Pi is running
    When I attach 1 image to "and shot.png"
    Then the model got 1 request
    And the last main request has "images.blockImages" in a user message

  Scenario: A failure is told to the model, and tried again only when asked
    Given the vision model will fail once with "no credit"
    And Pi is running
    When I attach 1 image to "look"
    And I send 2 more prompts
    Then the last main request has "no credit" in a user message
    And one notice says "1 image was not described"
    And every main request extends the one before it
    When I choose "Turn off" from "/vision"
    And I send 1 more prompts
    Then the last main request has "image omitted" in a user message
    When I send "/vision on"
    And I send 1 more prompts
    Then the last main request has "SEEN 2" in a user message

  Scenario: An oversized image, a compaction and a resume
    Given the global settings
      """
      {"images": {"autoResize": false}, "compaction": {"keepRecentTokens": 1}}
      """
    And Pi is running
    When I attach an image of 6 MB, which the provider would refuse
    And I send 1 more prompts
    Then the last main request has "SEEN 1" in a user message
    When I compact
    Then the summary was written from "SEEN 1"
    And the transcript has the image and no description
    When Pi is restarted with "--continue"
    And I send 1 more prompts
    Then the vision model was asked 1 time
    And there are no notices

  Scenario: The settings of the JavaScript plugin, in print mode
    Given a dearer vision model of the same provider, and a free one of "other"
    And the file "vision.json" in the agent directory
      """
      {"provider": "other", "enabled": true}
      """
    And the variable PI_VISION_PROVIDER is "scripted"
    And the variable PI_VISION_MODEL is "free"
    And the image file "shot.png"
    When I run Pi in print mode with "explain shot.png"
    Then it prints "OK."
    And the images went to "free"

  Scenario: What a session without images pays
    Given what crosses to Python is recorded
    And Pi is running
    When I send "MARK one"
    And I send "MARK two"
    And I send "/vision status"
    Then "MARK" never crossed to Python
    And vision adds at most 400 characters to a request

  Scenario: An image's bytes and the rest of the transcript stay in Pi
    Given what crosses to Python is recorded
    And Pi is running
    When I send "MARK one"
    And I attach 1 image to "ONCE"
    And I send 3 more prompts
    Then "MARK" never crossed to Python
    And "iVBORw0KGgo" never crossed to Python
    And "ONCE" crossed to Python in 1 message

  Scenario: A session from the first release opens
    Given the session "first-release.jsonl"
    And Pi is running with "--session first-release.jsonl"
    When I send 1 more prompts
    Then the last main request has "A red dot." in a user message
    And the last main request has "A chart." in a user message
    And the vision model was asked 0 times
