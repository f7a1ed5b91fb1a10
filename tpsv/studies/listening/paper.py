"""The figures that Furui and Matsui print for their listeners."""

from tpsv.studies.listening.stimuli import Direction

CORPUS = "11 listeners who knew the voices of 8 men, speaking Japanese at 165 to 175 Hz"
MEAN_VOWEL_MS = 90.5

# The last rows of tables 1 and 4, in per cent.
VOWEL_RATES = {
    Direction.FORWARD: {"a": 63.1, "e": 57.5, "i": 49.0, "o": 62.4, "u": 55.5},
    Direction.REVERSED: {"a": 60.1, "e": 52.5, "i": 52.5, "o": 60.4, "u": 55.3},
}
OVERALL_RATES = {Direction.FORWARD: 57.5, Direction.REVERSED: 56.2}
# Tables 2 and 5: the mean square ratios of speakers, vowels and their cross.
RATIOS = {
    Direction.FORWARD: ("28.74 **", "6.15 **", "4.55 **"),
    Direction.REVERSED: ("19.23 **", "2.72", "3.78 **"),
}
