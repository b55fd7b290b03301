Feature: Roles that people already have
  Definitions written for Pi's subagent plugins, Claude Code and OpenCode work where they are.

  Scenario: The leader learns of a Claude Code role, and the worker is what its author meant
    Given the role file "~/.claude/agents/security/audit.md"
      """
      name: Security Auditor
      description: Use for every security review. Triggers on: auth
      tools: Read, Glob, Teleport
      model: sonnet
      effort: High
      max_turns: 0
      """
    And the provider also has the models "claude-sonnet-4-5, claude-sonnet-4-20250514"
    And Pi is running
    When the leader delegates to the role "security auditor"
    Then the first request lists "- Security-Auditor: Use for every security review. Triggers on: auth"
    And the leader is told "Left out, as Pi has no such tool here: Teleport."
    And the worker has the tools "read, find" on the model "claude-sonnet-4-5" with high thinking

  Scenario: A role with no tools key has the leader's, and a model that is missing falls back
    Given the role file "~/.pi/agent/agents/general.md"
      """
      mode: subagent
      model: anthropic/claude-haiku-4-5
      """
    And Pi is running
    When the leader delegates to the role "general"
    Then the leader is told "You have no model like anthropic/claude-haiku-4-5, so it runs on scripted/text."
    And the worker has the leader's tools

  Scenario: A role that asks for isolation stays out of the user's checkout
    Given a repository with uncommitted work
    And the role file "~/.pi/agent/agents/fixer.md"
      """
      isolation: worktree
      disallowed_tools: write
      model: scripted/reasoning:high
      """
    And the worker will try to write, and then run "echo fixed > fix.txt"
    And Pi is running
    When the leader delegates to the role "fixer"
    Then the worker has the tools "read, bash, edit, agent" on the model "reasoning" with high thinking
    And its report names "fix.txt", and the checkout is as it was

  Scenario: The list of hundreds of roles is bounded, can be searched, and never changes
    Given 300 roles, of which the last is for "Tunes slow Postgres queries."
    And Pi is running
    When the leader searches the roles for "slow postgres query"
    Then the leader is told "- role-299: Tunes slow Postgres queries."
    And the list in the first request has at most 4,000 characters
    When the roles are deleted
    And Pi is restarted with "--continue"
    And I send "again"
    Then the last request has the system prompt and tools of the first

  Scenario: A project's roles stay unread until the user trusts it
    Given the role file "./.claude/agents/local.md"
      """
      description: PROJECT TEXT
      """
    And Pi is running
    When the leader searches the roles, and I trust the project
    Then the first request lists "The project has 1 role(s) of its own."
    And the first request does not hold "PROJECT TEXT"
    And the leader is told "- local: PROJECT TEXT"
