Feature: Work goes out to a team and comes back
  A worker starts from my files as they are, and only its own changes come back into them.

  Background:
    Given a scripted team in a repository with uncommitted work

  Scenario: From delegating to applying, with one more thing on the way
    Given Pi is running
    When the leader has "ada" add a line to my uncommitted "notes.txt" in a worktree
    Then the report lists only "notes.txt", and my files are as they were
    When the leader asks "ada" for one more file
    Then "ada" went on in its own folder, with its transcript and the right to write
    When I send "/agent-teams diff ada"
    Then one notice says "+from ada"
    When the leader applies the changes of "ada"
    Then only "notes.txt more.txt" differ from before, and no branch is left

  Scenario: A conflict changes nothing, and goes back to the worker
    Given Pi is running
    When the leader has "ada" add a line to my uncommitted "notes.txt" in a worktree
    And I add a line of my own to "notes.txt"
    And I send "/agent-teams apply"
    Then one notice says "conflict in notes.txt. To send them back, type: @ada resolve"
    And the report lists only "notes.txt", and my files are as they were
    When I type "@ada resolve the conflicts", and it first leaves the markers in
    Then applying is refused, with the call that sends it back
    When the leader makes that call, and "ada" keeps both lines
    And I send "/agent-teams apply ada"
    Then "notes.txt" ends with my line and ada's
    And only "notes.txt" differ from before, and no branch is left

  Scenario: The next session mentions what was not applied, and can apply it
    Given Pi is running
    When the leader has "ada" add a line to my uncommitted "notes.txt" in a worktree
    And I start Pi anew
    Then I am told that workers have left "teammate/ada-"
    When I send "/agent-teams apply ada"
    Then only "notes.txt" differ from before, and no branch is left

  Scenario: I take an apply back
    Given undo is loaded too
    And Pi is running
    When the leader has "ada" add a line to my uncommitted "notes.txt" in a worktree
    And I send "/agent-teams apply ada"
    Then only "notes.txt" differ from before, and no branch is left
    When I send "/undo", and agree to take back "Apply the changes of ada"
    Then the report lists only "notes.txt", and my files are as they were
