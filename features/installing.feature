Feature: Installing
  The commands here are read from the READMEs and docs/installing.md. They run in a copy of the working
  tree, install into a new environment outside it, and can reach no package index.

  Background:
    Given Pi is not linked

  Scenario: A feature does its main job when installed alone
    When I install the feature in its turn of the documented ways
    Then it is the only plugin, and nothing was installed from the checkout
    And on the model of its demo tour, plain Pi does the main job
      | feature     | through  | typed, with ⏎ between prompts                                        | Pi then shows                      |
      | agent-teams | RPC      | send two scouts                                                      | Do the edge hours matter?          |
      | ask-user    | RPC      | paint the tower                                                      | Which colour should the tower be?  |
      | btw         | RPC      | /btw what do you know?                                               | of the main conversation           |
      | continue    | RPC      | /c finish the tests                                                  | finish the tests. Continue         |
      | goal        | RPC      | /goal light the lamp --until "true"                                  | met after round 1                  |
      | guard       | RPC      | free some space                                                      | outside the project                |
      | jobs        | RPC      | serve and build                                                      | The server is up.                  |
      | kagi        | RPC      | /kagi-enable⏎search for lighthouses                                  | https://docs.example.org           |
      | keyboard    | RPC      | /keyboard test                                                       | The keyboard is showing idle.      |
      | lean        | RPC      | polish the prisms                                                    | Prism 40 is cracked.               |
      | memory      | RPC      | /remember The spare wick is in the blue tin⏎where is the spare wick? | In the blue tin, as you told me.   |
      | notify      | terminal | /notify test                                                         | This is a test                     |
      | plan-mode   | RPC      | /plan dim the lamp                                                   | How should the lamp dim?           |
      | presets     | RPC      | /preset deep                                                         | scripted/reasoning · thinking high |
      | recap       | RPC      | fix the lamp⏎/recap now                                              | Recap: You began with              |
      | sessions    | RPC      | what did we do about the foghorn?                                    | called by both timers              |
      | skills      | RPC      | /skills add ~/keeping⏎the lens is dirty                              | The skill says: Use a soft cloth   |
      | statusline  | terminal | /name Tidy up                                                        | Tidy up · scripted-demo            |
      | todo        | RPC      | do the chores                                                        | #3 Wind the clock                  |
      | undo        | RPC      | spoil the log⏎/undo                                                  | +Tuesday: fog                      |
      | vision      | RPC      | what is in lamp.gif?                                                 | I was told: A single red dot.      |
      | watchdog    | RPC      | ramble                                                               | Sorry. In short: yes.              |
      | worktree    | RPC      | /worktree foghorn                                                    | The working folder is now          |

  Scenario Outline: One command installs every feature
    When I follow "<way>"
    Then every feature is installed, and Pi starts with no notice

    Examples:
      | way                      |
      | Everything, from a clone |
      | Everything, from git     |
      | Everything, from wheels  |

  Scenario: After one link, plain Pi follows pip
    When I install the kit's wheel
    And I run "piplug link"
    Then Pi starts cleanly, with no plugin
    When I install version 1 of the hello example as a distribution
    And Pi is restarted
    Then hello greets with "Hello", counts words and stops sudo
    When I install version 2 of the hello example, which says "Howdy"
    And I reload
    Then hello greets with "Howdy", counts words and stops sudo
    When I install a feature's wheel
    And I run "pip uninstall --yes piplug-hello"
    Then Pi starts cleanly, with only that feature
    When I follow "Removing a plugin"
    Then Pi starts cleanly, with no plugin
    When I follow "Removing everything"
    Then Pi starts cleanly, with no plugin

  Scenario: After one link, plain Pi follows uv tool
    Given a clone of my own
    When I follow the README's first install command, with no virtual environment active
    Then Pi starts cleanly, with only that feature
    When the clone gets a newer kit, and the feature gets a command "newer"
    And I follow "Upgrading"
    And Pi is restarted
    Then there is a command "newer"
    And piplug reports the newer kit
    When I run "uv tool install ./shared/kit"
    Then Pi starts cleanly, with no plugin
    When I run "piplug unlink"
    And I run "uv tool uninstall piplug"
    Then Pi starts cleanly, with no plugin

  Scenario: The linked environment is another one, and is then deleted
    When I follow "With uv tool"
    Then this environment's doctor says "Pi is linked to another environment"
    And this environment's piplug run loads its own plugins, with no notice
    When the linked environment is deleted
    And Pi is started
    Then one notice says "Install it again and run `piplug link`, or delete"
    When I send "hi"
    Then the model got 1 request
    And this environment's doctor says "which is gone. Run `piplug link`."
    And this environment's piplug run loads its own plugins, with no notice
    When I run "uv tool install --force ./shared/kit"
    Then Pi starts cleanly, with no plugin

  Scenario: A new project passes its own test, even inside a clone
    Given a clone of my own
    When I follow "With uv tool"
    And I run "piplug new rain-check"
    Then the first command in the project's README passes one test
