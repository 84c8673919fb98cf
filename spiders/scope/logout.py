"""Links that would end the session of a login."""

import re

#: As a whole folder, file or parameter, so that an article about signing out is still fetched.
_LOGOUT = re.compile(
    r"[/?&=](?:(?:do|user|account|customer|wp)[-_]?)?"
    r"(?:log[-_]?(?:out|off)|sign[-_]?(?:out|off)|end[-_]?session|sair|desconectar|"
    r"(?:terminar|encerrar|fechar|cerrar)[-_]?ses(?:sao|s%C3%A3o|ion|i%C3%B3n)|salir|"
    r"(?:se[-_])?d(?:e|%C3%A9)connect?(?:er|xion)|deconnexion|abmelden|ausloggen|esci|uitloggen|"
    r"deconectare|wyloguj|logga[-_]?ut)"
    r"(?:\.[a-z]{2,6})?(?:$|[/?&;=])",
    re.I,
)


def is_logout(url: str) -> bool:
    return bool(_LOGOUT.search(url, url.find("/", 8)))
