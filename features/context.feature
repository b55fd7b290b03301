Feature: Plugins that share the model's context
  lean edits the context, and others copy it, add to it or rewrite it. None of them may cost another its cache.

  Scenario: A side question after a long break leaves a cache that the conversation can use
    Given only the plugin "lean,btw"
    And a session with old output, whose cache has expired
    When I ask two side questions, and then send a prompt
    Then all three requests start with the same shortened conversation

  Scenario: A memory review shares the cache, and still distrusts a page that lean has left out
    Given only the plugin "lean,memory"
    And Pi is running
    When the model reads a page that says "unsigned", and works on until it is left out
    And I say "never squash commits on release branches", and the review adds "unsigned" to it
    Then the review repeats the last request
    And the lesson waits for my yes

  Scenario: The todo list and an image outlast lean's batch, its compaction and a restart
    Given only the plugin "lean,todo,vision,btw"
    And the provider speaks "anthropic-messages"
    And Pi is running
    When a model that signs its thinking lists its work, reads an image and works on
    And I send "/lean compact"
    And Pi is restarted with "--continue"
    And the model finishes an item and asks about the image
    Then the model was given the list again, once, and the vision model saw the image again
    When I attach the image to a side question
    Then the side agent gets its description, after the last request

  Scenario Outline: Each provider API takes the requests of a long day
    Given the provider speaks "<api>"
    And a repository, and a collection of skills
    And Pi is running
    When a model that signs its thinking uses jobs, memory, sessions, skills and ask-user, and gets stuck
    And it works towards a goal, recalls what lean left out, and goes on in a worktree
    Then every request was accepted, and only lean's batch and the move broke the cache

    Examples:
      | api                  |
      | anthropic-messages   |
      | google-generative-ai |
      | openai-completions   |
      | openai-responses     |
