Feature: Releasing
  A rehearsal in a copy of the working tree, against a package index on loopback. GitHub is a bare
  repository and a stand-in for `gh`.

  Scenario: Everything goes out once, the kit first
    Given a copy of the whole workspace, with a fragment for each package
    When the versions are made and built
    And they are published
    Then the index got a wheel and an sdist of every package, the kit's first
    When they are published
    Then nothing was sent

  Scenario: A release that fails midway is finished by running it again
    Given a copy of the kit and two features, with a fragment for each package
    When the versions are made and built
    And they are published through trusted publishing, with no identity token
    Then it fails with "held back, because it needs piplug"
    And nothing was sent
    When they are published while the index refuses the kit's sdist
    Then it fails with "held back, because it needs piplug"
    And the index got: the kit's wheel
    When they are published while the index refuses the first feature's wheel
    Then it fails with "run this again"
    And the index got: the kit's sdist, the second feature's wheel, the second feature's sdist
    When the files that are up are rebuilt with other bytes
    And they are published
    Then the index got: the first feature's wheel, the first feature's sdist

  Scenario: Change one feature, and only it goes out
    Given a copy of the kit and two features, all released
    When the first feature's source changes
    Then the fragment check fails for the first feature alone
    When the first feature gets a "fixed" fragment
    And the versions are made and built
    And they are published
    Then the index got: the first feature's wheel, the first feature's sdist

  Scenario: Break the kit's range, and its dependents follow
    Given a copy of the kit and two features, all released
    When the kit gets a "breaking" fragment
    And the versions are made and built
    And they are published
    Then the index got a wheel and an sdist of every package, the kit's first
    And each feature's wheel takes the new kit and not the old, and its changelog says so

  @posix
  Scenario: One version pull request, and then tags
    Given a copy of the kit and two features, all released
    And it is on GitHub
    When the first feature gets a "fixed" fragment
    And the workflow proposes versions
    Then the pull request was opened with the first feature
    When the second feature gets a "added" fragment
    And the workflow proposes versions
    Then the pull request was updated with the first feature, the second feature
    And nothing is due
    When the pull request is merged and built
    And the workflow tags, while GitHub refuses the second feature
    Then it fails with "GitHub is down"
    And GitHub has no tag for the second feature
    When a job is killed after it has pushed the tag for the second feature
    And the workflow tags
    Then there is one GitHub release, with its notes, for the first feature, the second feature
    And nothing is due
