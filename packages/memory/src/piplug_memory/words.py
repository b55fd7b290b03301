"""English words that say little about which memory a prompt needs."""

_EMPTY = """
    a about above after again against all almost also am an and another any anyone anything are aren t as at
    be because been before being below between both but by can cannot could d did didn do does doesn doing
    don done down during each either else even ever every few for from further get gets getting got had has
    have having he her here hers him his how i if in instead into is isn it its itself just let lets like ll
    m many may maybe me might more most much must my need needs no nor not now of off ok okay on once one
    only onto or other our ours out over own per please quite rather re really s same shall she should since
    so some someone something still such sure than thank thanks that the their them then there these they
    thing things this those though through to too under unless until up upon us use used uses using ve very
    via want wants was way we well were what when where whether which while who whom whose why will with
    within without won would yes yet you your yours always never hello hi hey"""
EMPTY = frozenset(_EMPTY.split())
"""They count for nothing."""

COMMON = """
    able accept actual add allow already alone answer appear apply approach argument array ask assume avoid
    back bad base become begin behind best better big bit block body bottom break bring broken bug call card
    care case cause change character check choose class clean clear close code come compare complete compute
    condition consider constant contain continue convert copy correct count create current cut data day deal
    decide default define delete depend describe detail diff difference different directory display draft
    draw drop early easy edit element empty end enough entry error example exist exit expect explain extract
    fail failure false far fast field file fill final find fine finish first fix folder follow form found
    free full function general generate give go good great group guess half hand handle happen hard help
    helper high hold hour idea implement improve include inline input inside issue item keep kind know large
    last late later latest leave left less level line list little live load local long look loop lot low
    main make manual mark match matter mean mention method minute miss mode module moment month move name
    near new next nice normal note nothing number object old open option order original output outside page
    parameter part pass people pick piece place plan point possible prefer print problem process program
    project proper provide pull put question quick read ready real reason remove rename repeat replace
    report require rest result return right rule run save say script second see seem select send set short
    show side simple simplify single size skip slow small solve sort source space split start state stay
    step stop store string stuff suggest support swap switch system table take talk tell text think three
    time today top true try turn two type understand undo update user usual value variable view wait walk
    warn week whole word work write wrong year yesterday"""
"""They count for less than other words, in any of their forms."""
