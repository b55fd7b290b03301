Feature: Collections of skills
  A collection is added at one commit. The model finds its skills through one short tool.

  Background:
    Given only the plugin "skills"
    And a repository "keeping" with the skills "polish-lens, tide-tables"

  Scenario: The model searches, and loads a skill
    Given Pi is running
    When I add the collection
    Then one notice says "Added keeping: 2 skills"
    When the model searches for "polishing glass" and loads "polish-lens"
    Then the search found only "polish-lens"
    And the tool returns "Do polish-lens."
    And the system prompt lists no skill

  Scenario: A skill's name runs it
    Given the collection is added
    And Pi is running
    When I send "Tide-Tables"
    Then the model gets the skill "tide-tables"
    When I send "/skill:polish-lens gently"
    Then the model gets the skill "polish-lens"
    When I send "tide-tables are hard to read"
    Then the model gets only "tide-tables are hard to read"

  Scenario: Pinning in the menu
    Given the collection is added
    And Pi is open in a terminal 80 columns wide
    When I enter "/skills"
    Then the screen shows "keeping"
    When I press "enter"
    Then the screen shows "Choose skills"
    When I press "enter"
    Then the screen shows "● polish-lens"
    When I type "tide"
    Then the screen does not show "● polish-lens"
    When I press "enter"
    Then the screen shows "Do tide-tables."
    When I press "up"
    And I press "enter"
    Then the screen shows "★ tide-tables"
    When I press "escape"
    Then the screen shows "1 pinned"
    When I press "escape"
    Then the screen shows "Reloaded"
    When I enter "tide-tables"
    Then the model gets the skill "tide-tables"
    And the system prompt lists only "tide-tables"

  Scenario: A collection changes only when I agree to update it, and can be removed
    Given the collection is added
    And Pi is running
    When the repository changes "tide-tables" and gains "fog-horn"
    And I send "tide-tables"
    Then the model gets the skill "tide-tables"
    When I send "/skills update" and agree to "Changed: tide-tables"
    And I send "fog-horn"
    Then the model gets the skill "fog-horn"
    When I send "/skills remove keeping" and agree to "Its source stays"
    And I send "fog-horn"
    Then the model gets only "fog-horn"
    When Pi is restarted
    And I send "And now?"
    Then the model is not offered the tool
