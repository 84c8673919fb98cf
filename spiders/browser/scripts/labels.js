// What buttons say, in lower case. A label must match as a whole.

const phrases = (text) => new Set(text.trim().split(/\s*[|\n]\s*/));

// One language on each line. A label is also tried without a final word such as "cookies".
const ACCEPT = phrases(`
accept|accept all|i accept|agree|i agree|yes i agree|agree to all|allow|allow all|got it|ok|okay|i understand|accept and continue|accept and close|agree and continue|agree and close|consent
aceitar|aceitar todos|aceitar todas|aceitar tudo|aceitar todos os|aceito|concordo|concordar|permitir|permitir todos|entendi|compreendi|aceitar e continuar|aceitar e fechar|consentir
aceptar|aceptar todo|aceptar todas|aceptar todas las|acepto|de acuerdo|entendido|permitir todas|aceptar y continuar|aceptar y cerrar
accepta|acceptar|accepta-ho tot|accepto|d'acord|onartu|onartu denak|ados
accepter|tout accepter|accepter tout|accepter tous les|j'accepte|d'accord|tout autoriser|j'ai compris|accepter et fermer|accepter et continuer
akzeptieren|alle akzeptieren|alles akzeptieren|alle cookies akzeptieren|zustimmen|allen zustimmen|ich stimme zu|einverstanden|verstanden|alle zulassen|alle erlauben|akzeptieren und weiter
accetta|accetta tutto|accetta tutti|accetta tutti i|accetto|acconsento|ho capito|accetta e chiudi|accetta e continua
accepteren|alles accepteren|alle cookies accepteren|accepteer|accepteer alle|akkoord|ik ga akkoord|alles toestaan
acceptera|acceptera alla|godkänn|godkänn alla|tillåt alla|jag förstår
accepter alle|acceptér alle|tillad alle|godta|godta alle|aksepter|tillat alle|samþykkja|samþykkja allt
hyväksy|hyväksy kaikki|hyväksyn|salli kaikki|nõustun|nõustu kõigiga|luba kõik
piekrītu|piekrist|piekrist visām|apstiprināt visas|sutinku|sutinku su visais|leisti visus
akceptuję|akceptuj|akceptuj wszystkie|zaakceptuj wszystkie|zgadzam się|rozumiem|przejdź do serwisu
přijmout|přijmout vše|souhlasím|rozumím|povolit vše|prijať|prijať všetko|súhlasím
elfogadom|elfogad|összes elfogadása|mindet elfogadom|rendben
acceptă|acceptă tot|acceptă toate|accept toate|sunt de acord|de acord
prihvati|prihvati sve|prihvaćam|prihvatam|slažem se|sprejmi|sprejmi vse|strinjam se|pranoj|prano të gjitha
принять|принять все|принимаю|согласен|я согласен|понятно|хорошо|прийняти|прийняти всі|погоджуюсь|погоджуюся
приемам|приеми|приемам всички|съгласен съм|прихвати|прихватам|прифати|прифаќам
αποδοχή|αποδοχή όλων|αποδέχομαι|συμφωνώ|αποδοχη|αποδοχη ολων|συμφωνω
kabul et|tümünü kabul et|kabul ediyorum|anladım|tamam
glac le gach|derbyn|derbyn pob cwci|aċċetta
قبول|قبول الكل|أوافق|موافق|אישור|אני מסכים|קבל הכל|پذیرفتن
接受|全部接受|接受全部|同意|我同意|同意する|すべて同意する|すべて許可|すべて受け入れる|동의|모두 동의|모두 허용|모두 수락
terima|terima semua|setuju|chấp nhận|chấp nhận tất cả|đồng ý|ยอมรับ|ยอมรับทั้งหมด|स्वीकार करें|सभी स्वीकार करें
`);

const CONSENT_TOPIC = new RegExp(
  "cookie|consent|gdpr|rgpd|dsgvo|priva[ct]|datenschutz|confidentialit|eväste|kakor|küpsis|sīkdat|" +
  "slapuk|ciastecz|süti|kolačić|piškot|çerez|vafrakök|куки|бисквитки|колачи|ارتباط|עוגיות|" +
  "クッキー|쿠키|隐私|隱私|คุกกี้|कुकी", "i");

// A label may also go on with up to two more words, as in "load more articles".
const LOAD_MORE = phrases(`
load more|show more|view more|see more|more results|more posts|more articles|more news|older posts|read more|show all
carregar mais|mostrar mais|ver mais|mais resultados|mais notícias|mais artigos|ler mais
cargar más|mostrar más|ver más|más resultados|más noticias|leer más|cargar máis|ver máis
carrega'n més|carregar més|mostra més|veure més|gehiago kargatu|gehiago ikusi
charger plus|afficher plus|voir plus|en voir plus|plus de résultats|plus d'articles|lire la suite
mehr laden|mehr anzeigen|weitere laden|weitere anzeigen|weitere artikel|weitere ergebnisse|mehr lesen
carica altri|carica altro|mostra altri|mostra altro|mostra di più|vedi altri|leggi tutto
meer laden|laad meer|toon meer|meer tonen|meer weergeven|lees meer
ladda fler|ladda mer|visa fler|visa mer|indlæs flere|vis flere|vis mere|last flere|vis mer|sjá meira
lataa lisää|näytä lisää|laadi veel|näita rohkem|ielādēt vairāk|rādīt vairāk|rodyti daugiau
załaduj więcej|wczytaj więcej|pokaż więcej|zobacz więcej|načíst další|zobrazit další|zobrazit více|načítať ďalšie|zobraziť viac
továbbiak betöltése|több betöltése|mutass többet|încarcă mai multe|vezi mai multe|arată mai mult
učitaj više|učitaj još|prikaži više|naloži več|prikaži več|shfaq më shumë
загрузить ещё|загрузить еще|показать ещё|показать еще|показать больше|завантажити ще|показати ще|показати більше|зареди още|покажи още|учитај још|прикажи више
φόρτωση περισσότερων|δείτε περισσότερα|περισσότερα|daha fazla|devamını gör
تحميل المزيد|عرض المزيد|المزيد|טען עוד|הצג עוד|نمایش بیشتر
加载更多|查看更多|显示更多|載入更多|顯示更多|もっと見る|さらに表示|もっと読み込む|더 보기|더보기
muat lebih banyak|lihat lainnya|xem thêm|tải thêm|โหลดเพิ่มเติม|ดูเพิ่มเติม|और देखें
`);

function labelOf(element) {
  const text = element.textContent.trim() || element.getAttribute("aria-label") || element.value;
  if (typeof text !== "string" || text.length > 200) return "";
  return text.toLowerCase().replaceAll("’", "'").replaceAll("&", " and ")
    .replace(/[^\p{L}\p{M}'-]+/gu, " ").trim();
}

function saysAccept(element) {
  const label = labelOf(element);
  return ACCEPT.has(label) || ACCEPT.has(label.replace(/ cookies?$/, ""));
}

function saysLoadMore(element) {
  const words = labelOf(element).split(" ");
  return [0, 1, 2].some((rest) => LOAD_MORE.has(words.slice(0, words.length - rest).join(" ")));
}
