"""The small words that decide whether two queries with the same subject ask the same thing."""

# ruff: noqa: RUF001

TURNING_WORDS = {
    "en": "no not non never none nor neither nobody nothing without unless except excluding "
    "exception cannot cant dont doesnt didnt isnt wasnt wont lack lacking absence anti un only "
    "before after prior pre post over under above below more less fewer former ex instead other "
    "inside outside",
    "ar": "لا لم لن ليس غير بدون دون بلا عدم إلا قبل بعد",
    "ca": "no sense mai ni cap excepte llevat només abans després més menys",
    "cs": "ne bez beze nikdy není nejsou žádný kromě jen pouze před po nad pod",
    "da": "ikke uden ingen intet aldrig undtagen kun før efter over under",
    "de": "nicht ohne kein keine keinen keinem keiner keines nie niemals ausser weder nur vor nach "
    "über unter mehr weniger",
    "el": "δεν μη μην όχι χωρίσ άνευ ποτέ εκτόσ μόνο πριν μετά",
    "es": "no sin nunca ni ningún ninguna excepto salvo solo sólo antes después tras más menos",
    "fi": "ei en et eivät ilman koskaan paitsi vain ennen jälkeen yli alle",
    "fr": "ne pas non sans jamais ni aucun aucune sauf hors seulement avant après plus moins",
    "hu": "nem ne nélkül nincs soha sem kivéve csak előtt után felett alatt",
    "id": "tidak tak bukan tanpa belum kecuali hanya sebelum sesudah setelah",
    "it": "no non senza mai né nessun nessuna tranne eccetto salvo solo prima dopo più meno",
    "nl": "niet geen zonder nooit behalve noch alleen vóór na boven onder meer minder",
    "no": "ikke uten ingen aldri unntatt bare kun før etter over under",
    "pl": "nie bez nigdy brak ani oprócz poza tylko przed po powyżej poniżej",
    "pt": "não nao sem nunca nem nenhum nenhuma exceto salvo ausência falta só apenas antes após "
    "depois mais menos",
    "ro": "nu fără fara niciodată nici niciun doar numai înainte după peste sub",
    "ru": "не нет ни без никогда кроме отсутствие только до после более менее",
    "sv": "inte ej icke utan ingen inget aldrig utom endast bara före efter över under",
    "tr": "değil yok olmadan olmayan hariç dışında asla sadece önce sonra",
}
"""By language, the negations and limits. A query with one more of them asks something else."""

ROLE_WORDS = (
    "by to from for against von an für gegen durch par pour contre por para contra per da contro "
    "van door aan voor tegen"
)
"""One of these in place of another turns a notice to the tenant into one from the tenant."""

JOINING_WORDS = "and or v vs versus und oder et ou e y o en of"
"""The words on either side of these can change places."""

FILLER_WORDS = (
    "i me my we us our you your s please about regarding concerning do does did am were been has "
    "have had any some find show search"
)
"""English words that say nothing of the subject, beyond those that keyword search drops."""
