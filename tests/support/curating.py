"""A small election web."""

PARTY, ARTICLE = "http://partido.pt/", "http://jornal.pt/debate.html"


def serve_election(web):
    web.page(PARTY, '<title>Partido do Vale</title>O voto conta. <a href="/programa">Programa</a>')
    web.page(f"{PARTY}programa", "<title>Programa</title>O voto pela ponte nova.")
    web.page(ARTICLE, '<title>O debate</title>O voto dos indecisos. <a href="/bola">Bola</a>')
    web.page("http://jornal.pt/bola", "<title>Bola</title>O voto no melhor jogador.")
