"""How models decline, in each language. The patterns match normalised text: lower case, with no punctuation."""

from typing import NamedTuple


class Phrases(NamedTuple):
    declines: list[str]
    apologies: str
    """What may come first, and says nothing."""
    guesses: str
    """What shows that an answer follows after all."""


_SOURCE = (
    "(this |these |provided |given |retrieved |available )?"
    "(contexts?|documents?|documentation|passages?|texts?|sources?|information|excerpts?"
    "|search results?|knowledge base)"
    "( provided| given)?"
)
_CANNOT = "(cannot|can not|cant|could not|couldnt|wont|will not|((am |was )?(unable|not able)|wasnt able) to)"
_STATED = "(mentioned|specified|stated|provided|given|available|found|known|clear)"
_SAY = "(say|mention|specify|state|provide|contain|include|give|answer|address|cover|have|indicate|tell)"
_NEAR = r"( \w+){0,3}"

LANGUAGES = {
    "English": Phrases(
        [
            r"\bi (really |just )?(do not|dont|did not|didnt) (know|have|see|find)\b(?! (access to )?real time)",
            r"\bi have no (idea|information|way)\b",
            r"\b(im|i am) (not (sure|certain|aware)|unsure)\b",
            rf"\b(i|im) {_CANNOT}\b",
            rf"^{_CANNOT} (answer|determine|say|tell|find)\b",
            rf"\b{_SOURCE} (do not|dont|does not|doesnt) (\w+ly )?{_SAY}\b",
            rf"\b(not|isnt) (\w+ly )?({_STATED} )?(in|from) {_SOURCE}\b",
            r"\b(not|isnt) (\w+ly )?(mentioned|specified|stated)$",
            rf"(^|\b(there is|theres|i have|i found|{_SOURCE} \w+) )(no|not enough|insufficient) (\w+ )?"
            r"(information|mention)( (about|on|of|in|to|is|was|available|found|provided|regarding)\b|$)",
            rf"^(there (is|are|were) )?no (relevant |matching )?({_SOURCE}|results?)( were| was)? (found|available)\b",
            r"\b(cannot|cant) be (answered|determined)\b",
            rf"^((it|that|answer) is )?(unknown|unanswerable|no answer|no idea|not sure|dont know|n a|not {_STATED})$",
        ],
        rf"(im |i am )?sorry|i apologi[sz]e|unfortunately|im afraid|(based on|according to|from) {_SOURCE}",
        r"\b(but|however|though|although|probably|perhaps|maybe|likely|guess|think|believe|so)\b",
    ),
    "German": Phrases(
        [
            rf"\b(ich weiss|weiss ich){_NEAR} nicht\b|\b(ich bin|bin ich) mir( \w+)? (nicht sicher|unsicher)\b",
            r"\b(ich kann|kann ich)( \w+){0,8} (nicht|keine)\b|\bkeine (\w+ )?(information\w*|angaben?|ahnung)\b",
            r"\bnicht (\w+ ){0,3}(erwähnt|angegeben|genannt)\b",
            r"\b(kontext|text|dokument\w*) (\w+ ){0,2}nicht hervor\b",
            r"^unbekannt$",
        ],
        "(es )?tut mir leid|leider|entschuldigung",
        r"\b(aber|jedoch|vielleicht|wahrscheinlich|vermutlich)\b",
    ),
    "French": Phrases(
        [
            r"\bje ne (le |la )?(sais|connais|peux|dispose|trouve) pas\b",
            r"\bje ne suis pas (sûre?|certaine?|en mesure)\b",
            r"\bje nai (pas|aucune)\b|\b(aucune information|pas dinformations?)\b",
            rf"\b(contexte|texte|documents?){_NEAR} (ne \w+|nindique\w*) pas\b|\bpas (mentionn|précis|indiqu)ée?s?\b",
            r"^inconnue?$",
        ],
        "(je suis )?désolée?|malheureusement",
        r"\b(mais|cependant|peut être|probablement)\b",
    ),
    "Spanish": Phrases(
        [
            r"\bno (lo )?(sé|puedo)\b|^no (lo )?se$|\bno estoy segur[oa]\b",
            rf"\bno (tengo|hay|dispongo de|encuentro){_NEAR} (información|datos|idea)\b",
            rf"\b(contexto|texto|documentos?){_NEAR} no (menciona|contiene|proporciona|especifica|indica|dice)n?\b",
            r"\bno se (menciona|especifica|indica)\b|^desconocid[oa]$",
        ],
        "lo siento|lamentablemente|lo lamento|disculpa",
        r"\b(pero|sin embargo|quizás?|probablemente|tal vez)\b",
    ),
    "Portuguese": Phrases(
        [
            rf"\bnão (sei|posso|consigo|tenho certeza)\b|\bnão (tenho|há|encontrei){_NEAR} informaç\w+",
            rf"\b(contexto|texto|documentos?){_NEAR} não (menciona|contém|fornece|especifica|informa|diz)m?\b",
        ],
        "desculpe|sinto muito|infelizmente|lamento",
        r"\b(mas|porém|talvez|provavelmente)\b",
    ),
    "Italian": Phrases(
        [
            rf"\bnon (lo so|posso|sono (sicur[oa]|in grado))\b|^non so\b|\bnon (ho|ci sono){_NEAR} informazion[ei]\b",
            rf"\b(contesto|testo|document[oi]){_NEAR} non (menziona|contiene|fornisce|specifica|indica|dice)\b",
        ],
        "mi (di)?spiace|purtroppo",
        r"\b(ma|però|forse|probabilmente)\b",
    ),
    "Dutch": Phrases(
        [rf"\b(ik (weet|kan)|(weet|kan) ik){_NEAR} niet\b|\bgeen (informatie|idee)\b|\bniet (vermeld|genoemd)\b"],
        "het spijt me|helaas",
        r"\b(maar|misschien|waarschijnlijk)\b",
    ),
    "Polish": Phrases(
        [r"\bnie (wiem|mogę|jestem pew\w+)\b|\b(nie (mam|ma|zawiera)|brak)( \w+)? informacji\b"],
        "przepraszam|niestety",
        r"\b(ale|chyba|prawdopodobnie)\b",
    ),
    "Russian and Ukrainian": Phrases(
        [
            r"\bне (знаю|могу|можу|уверена?|впевнен\w+|указан\w*|упоминается)\b|^неизвестно$",
            rf"\b(нет|недостаточно|не содерж\w+|немає){_NEAR} (информации|данных|сведений|інформації)\b",
        ],
        "извините|простите|к сожалению|вибачте|на жаль",
        r"\b(но|однако|возможно|вероятно|але|можливо)\b",
    ),
    "Turkish": Phrases(
        [r"\b(bilmiyorum|emin değilim|bilgim yok|cevaplayamam|belirtilmemiş\w*)\b|\bbilgi (yok|bulunm[ua]\w+)"],
        "üzgünüm|maalesef",
        r"\b(ama|ancak|belki|muhtemelen)\b",
    ),
    "Indonesian": Phrases(
        [r"\bsaya tidak (tahu|yakin|dapat|bisa|memiliki)\b|\btidak (ada informasi|disebutkan)\b|^tidak tahu$"],
        "(mohon )?maaf",
        r"\b(tetapi|tapi|namun|mungkin)\b",
    ),
    "Vietnamese": Phrases(
        [r"\btôi không (biết|chắc|thể)\b|\bkhông (có (đủ )?thông tin|(được )?đề cập)\b|^không biết$"],
        "(tôi )?xin lỗi|rất tiếc",
        r"\b(nhưng|có lẽ)\b",
    ),
    "Arabic": Phrases(
        [
            r"\bلا ([أا]عرف|[أا]علم|[أا]دري|[أا]ستطيع|يمكنني)|\bلست مت[أا]كد",
            r"\b(لا (توجد|تتوفر|[أا]ملك)|ليس لدي) (\w+ )?معلومات",
        ],
        r"(أنا )?آسف|عذر\w*|للأسف",
        r"\bو?(لكن|ربما)\b",
    ),
    "Hindi": Phrases(
        ["(पता|मालूम|जानकारी|यकीन|उल्लेख)( उपलब्ध)? नहीं|नहीं (पता|मालूम|जानता|जानती)"],
        "(क्षमा|माफ़?) (करें|कीजिए)|मुझे खेद है",
        "लेकिन|शायद",
    ),
    "Chinese": Phrases(
        [
            "^我?(也|并|並)?(不知道|不清楚|不太?[确確]定)|我(也|并|並)?(不知道|不清楚|不太?[确確]定)|[无無]法(回答|[确確]定|得知|找到)|^未知$",
            "([没沒]有|未|缺[少乏]).{0,20}(信息|資訊|资料|資料)|([没沒]有|未)(明[确確])?(提[到及供]|[说說]明)",
        ],
        "很?抱歉|[对對]不起|根[据據].{0,8}(上下文|信息|文档|资料|内容)",
        "但|不[过過]|可能|也[许許]|大概|[应應][该該]",
    ),
    "Japanese": Phrases(
        [
            "(わか|分か|判)(りません|らない)|知りません|お?答えできません|回答できません|^不明(です)?$",
            "(情報|記載|記述)(が|は|されてい|され).{0,8}(ません|ない)",
        ],
        "申し訳(ありません|ございません)が?|すみませんが?|残念ながら",
        "おそらく|たぶん|多分|かもしれ|ませんが",
    ),
    "Korean": Phrases(
        ["모르겠|모릅니다|몰라요|(알|답변?할|찾을) 수 없|정보[가는]? ?(없|부족)|(언급|명시)되어 있지 않"],
        "죄송(합니다|하지만)|미안합니다",
        "하지만|그러나|아마|겠지만",
    ),
    "Thai": Phrases(["ไม่(ทราบ|รู้|แน่ใจ|มีข้อมูล|สามารถตอบ)"], "(ขออภัย|ขอโทษ)(ครับ|ค่ะ)?", "แต่|อาจ|น่าจะ"),
}
