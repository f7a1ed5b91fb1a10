"""A French corpus and lexicon in espeak-ng's synthetic voices. They show that training works,
not how well."""

import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

WORDS = """
    château fenêtre garçon forêt hôpital théâtre étoile élève musée journée cinéma légume rivière
    lumière frère mère café marché village bateau maison jardin montagne campagne voiture cheval
    oiseau poisson lapin fromage chocolat orange tomate salade banane cuisine bureau journal papier
    crayon musique guitare violon soleil nuage orage hiver automne matin dimanche couleur fleur
    cœur sœur œuvre noël maïs français leçon façade août goûter bientôt déjà voilà toujours
    demain ensemble heureux jaune rouge petite grande nouveau chanter danser manger dormir ouvrir
    """.split()  # noqa: SIM905
VOICES = {"m": ["m1", "m2", "m3", "m4", "m6", "m7"], "f": ["f1", "f2", "f3", "f4", "f5", "linda"]}
SENTENCES_A_VOICE = 14


def speak(path, voice, text, *, afresh=False):
    """Nobody says a thing twice in just the same way.

    At one pitch and speed, espeak-ng's words are copies. `afresh` is unlike any other draw.
    """
    manner = random.Random(f"{voice} {text}")
    speed, pitch = str(manner.randint(135, 165)), str(manner.randint(46, 54))
    if afresh:
        speed, pitch = "120", "44"
    path.parent.mkdir(parents=True, exist_ok=True)
    _espeak("-v", f"fr+{voice}", "-s", speed, "-p", pitch, "-w", path, text=text)
    return path


def fails_by_voice_alone(result):
    """The voice Annie is so shrill and choppy that its refusal may be named for that."""
    passes = {gate: score >= needed for gate, (score, needed) in result.gates().items()}
    return not result.accepted and passes["text"] and not passes["speaker"]


def write_lexicon(path):
    """As the Montreal Forced Aligner writes one: a word, four probabilities, and IPA."""
    sounds = _espeak("-v", "fr", "-q", "--ipa", "--sep= ", text=".\n".join(WORDS)).splitlines()
    rows = (f"{w}\t0.99\t0.2\t1.0\t1.0\t{s.strip()}\n" for w, s in zip(WORDS, sounds, strict=True))
    path.write_text("".join(rows), encoding="utf-8")
    return path


def write_corpus(folder):
    draw, rows = random.Random(0), [("speaker", "sex", "audio", "text")]
    for sex, voices in VOICES.items():
        for voice in voices:
            texts = (" ".join(draw.sample(WORDS, 7)) for _ in range(SENTENCES_A_VOICE))
            rows += ((voice, sex, f"{voice}/{n}.wav", text) for n, text in enumerate(texts))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda row: speak(folder / row[2], row[0], row[3]), rows[1:]))
    table = "".join("\t".join(row) + "\n" for row in rows)
    (folder / "corpus.tsv").write_text(table, encoding="utf-8")
    return folder


def _espeak(*arguments, text):
    done = subprocess.run(
        ["espeak-ng", *arguments], input=text, capture_output=True, encoding="utf-8", check=True
    )
    return done.stdout
