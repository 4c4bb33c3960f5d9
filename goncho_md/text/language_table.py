"""The languages that have a Snowball stemmer, other than English. Adding one is adding a record here.

The lists are model-written, in lower case and without Arabic or Hebrew vowel marks. They hold only words that can be
the subject of nothing. Published stop lists also have "city", "money" and "time", which a search must be able to find.
"""

from typing import NamedTuple


class Language(NamedTuple):
    """`script` is the first word of its letters' Unicode names. `letters` are those that it uses beyond ASCII, where
    that tells it from others in the script. `stop_words` include the question words."""

    stemmer: str
    script: str
    letters: str
    stop_words: str
    small_talk: str


LANGUAGES = {
    "ar": Language(
        "arabic",
        "ARABIC",
        "ابتثجحخدذرزسشصضطظعغفقكلمنهويىةءأإآؤئ",
        """في من إلى الى على عن مع هذا هذه ذلك تلك هؤلاء التي الذي الذين اللذان هو هي هم هن هما أنا انا نحن أنت انت أنتم
        كان كانت كانوا يكون تكون تم يتم أن ان إن أو او و ثم لكن بل لا لم لن ليس ليست ما ماذا لماذا متى أين اين كيف كم هل
        أي اي أية قد لقد كل بعض بين بعد قبل عند عندما حتى إذا اذا لو كما أيضا ايضا غير به بها له لها لهم لنا لي لك فيه
        فيها منه منها عليه عليها هناك هنا حيث خلال منذ لدى وفي ومن وهو وهي وقد وما ولا بما مما لأن أنه أنها يمكن يجب""",
        """شكرا نعم حسنا تمام طيب مرحبا أهلا فضلك رجاء تابع استمر أكمل جرب حاول أخرى آخر طريقة جيد ممتاز الآن مرة
        آسف""",
    ),
    "ca": Language(
        "catalan",
        "LATIN",
        "àçèéíïòóúü",
        """a al als amb aquest aquesta aquestes aquests aquell aquella això allò cada com d de del dels des durant el
        els ell ella elles ells em en entre era eren es és està estan et fins fou ha han havia hem hi ho i jo l la les
        li més meu meva molt n ni no nosaltres nostra nostre o on pel pels per però perquè podem pot puc qual quals quan
        quant quanta quantes quants que què qui quin quina quines quins s se sense ser seu seus seva seves si sobre són
        també tot tots u un una unes uns va van""",
        """gràcies sí acord val hola adéu sisplau plau continua segueix prova altra altre manera bé perfecte ara
        perdó""",
    ),
    "cs": Language(
        "czech",
        "LATIN",
        "áčďéěíňóřšťúůýž",
        """a aby ale ani ano až bez bude budou by byl byla byli bylo byly být co což či do ho i jak jaká jaké jakého
        jakém jakou jaký jako je jeho jej její jejich jen jsem jsi jsme jsou jste již k kam kde kdo kdy když ke koho
        kolik komu která které kterého kterém kterou který kteří má máme mají mám mezi mi mít mě můj může my na nad náš
        naše ne nebo není než o od on ona oni po pod podle pokud pro proč proto před při s se si své svůj ta tak také
        tato te ten tento tím to toho tom toto tu ty u už v ve z za ze že čím čem""",
        """děkuji díky dík dobře jo ahoj prosím pokračuj pokračujte zkus jinak jiný způsob znovu teď výborně promiň""",
    ),
    "da": Language(
        "danish",
        "LATIN",
        "æøåé",
        """af alle at blev blevet blive bliver da de dem den denne der deres det dette dig din disse du efter eller en
        end er et for fra før ham han hans har havde have hende hendes her hos hun hvad hvem hvilke hvilken hvilket hvis
        hvor hvordan hvorfor hvornår i ikke ind jeg kan kunne man mange med meget mellem men mig min mine mit mod ned
        noget nogle når og også om op os over på sig sin sine sit skal skulle som så til ud uden under var ved vi vil
        ville vores være været""",
        """tak ja nej hej fint godt fortsæt videre prøv anden andet måde igen nu perfekt undskyld venligst""",
    ),
    "de": Language(
        "german",
        "LATIN",
        "äöüß",
        """aber alle als also am an auch auf aus bei beim bin bis bist da damit dann das dass daß dem den denen denn der
        deren des dessen die dies diese diesem diesen dieser dieses doch dort du durch ein eine einem einen einer eines
        er es für gegen gibt habe haben hat hatte hatten hier ich ihm ihn ihnen ihr ihre ihrem ihren ihrer im in ins ist
        kann kein keine können man mein meine meinem meinen meiner mich mir mit muss müssen nach nicht noch nur ob oder
        ohne schon sehr sein seine seinem seinen seiner seit sich sie sind so soll sollen sollte über um und uns unser
        unsere unserem unseren unserer unter viele vom von vor während wann war waren warum was weil welche welchem
        welchen welcher welches wem wen wenn wer werden weshalb wessen wie wieso wir wird wo wodurch wofür woher wohin
        womit worauf worden wozu wurde wurden zu zum zur zwischen""",
        """danke dank vielen ja nein hallo tschüss bitte weiter mach mache mal versuch versuche anders andere anderen
        weg nochmal jetzt gut prima super genau passt klar perfekt richtig falsch entschuldigung""",
    ),
    "el": Language(
        "greek",
        "GREEK",
        "",
        """ο η το οι τα του της των τον την τη τους τις ένας μια μία ένα ενός μιας και κι ή αλλά αν να θα δεν μη μην με
        σε στο στη στην στον στα στις στους στου στων από για προς ως κατά μετά πριν χωρίς μεταξύ είναι ήταν είμαι έχει
        έχουν έχω έχουμε είχε είχαν που πού πως πώς ότι τι ποιος ποια ποιο ποιοι ποιες ποιον ποιου ποιους πότε πόσο πόσα
        πόσοι πόσες πόση γιατί όταν όπως αυτός αυτή αυτό αυτά αυτοί αυτές εγώ εσύ εμείς μου σου μας σας οποίος οποία
        οποίο επίσης πιο πολύ κάθε μπορεί πρέπει""",
        """ευχαριστώ ναι όχι εντάξει γεια παρακαλώ συνέχισε δοκίμασε άλλο άλλον αλλιώς τρόπο ξανά τώρα καλά ωραία τέλεια
        συγγνώμη""",
    ),
    "eo": Language(
        "esperanto",
        "LATIN",
        "ĉĝĥĵŝŭ",
        """al ankaŭ antaŭ aŭ ĉar ĉe ĉi ĉiu ĉiuj ĉu da de dum el en estas esti estis estos ĝi ĝia havas ili ilia inter je
        kaj ke kia kial kiam kie kiel kies kio kiom kion kiu kiuj kiun kun la laŭ li lia mi mia ne ni nia nur ol per pli
        por post povas pri pro se sed sen sia sur ŝi tio tiu tiuj tra tre vi via""",
        """dankon jes bone saluton bonvolu daŭrigu provu alia alie denove nun perfekte pardonu""",
    ),
    "es": Language(
        "spanish",
        "LATIN",
        "áéíñóúü",
        """a al algo algunos ante antes aquí cada como cómo con contra cual cuál cuales cuáles cuando cuándo cuánta
        cuántas cuánto cuántos de debe del desde donde dónde durante e el él ella ellas ellos en entre era eran es esa
        ese eso esta está están estas este esto estos fue fueron ha había han hasta hay he hemos la las le les lo los
        más me mi mis muy ni no nos nosotros nuestra nuestro nuestros o para pero podemos por porque puede pueden puedo
        que qué quien quién quiénes se según ser si sido sin sobre son su sus también te tenemos tengo tiene tienen todo
        todos tu tus un una unas uno unos y ya yo""",
        """gracias muchas sí vale hola adiós favor continúa continua sigue adelante prueba intenta otra otro manera
        forma vez ahora bien bueno perfecto genial claro perdón""",
    ),
    "et": Language(
        "estonian",
        "LATIN",
        "äöõüšž",
        """aga ega ehk ei enne et ja juba ka kas kelle kellele kes keda kui kuid kuidas kuhu kus kust kõik kuni ma me
        meie mida miks millal mille millega milleks milline millise millised millist mina minu mis mitu mitte nad nagu
        need neid nende nii ning oled olen oleme oli olid olla oma on pole pärast sa saab seda see selle selles sest
        siin siis sina sinu ta te teie tema vaid veel või võib üle""",
        """aitäh tänan jah tere palun jätka edasi proovi teisiti teine uuesti nüüd hästi hea suurepärane vabandust""",
    ),
    "eu": Language(
        "basque",
        "LATIN",
        "ñ",
        """ala al arte baina bai baino bat batek batzuk bere beren beste bezala da dago daude dela den dira ditu dituzte
        du dugu dut dute duen edo egin ere eta ez gabe gu gure hau hauek hemen hon honek honen hori horiek hura izan ni
        nire noiz nola non nondik nor nora nork noren oso zein zen zenbat zer zergatik zertarako ziren zu zuen zure
        zuten""",
        """eskerrik asko mila esker ados kaixo agur mesedez jarraitu saiatu berriro orain ondo bikain barkatu""",
    ),
    "fa": Language(
        "persian",
        "ARABIC",
        "ابپتثجچحخدذرزژسشصضطظعغفقکگلمنوهیآءأؤئ",
        """و در به از که را با برای این آن است هست هستند نیست بود بودند باشد شد شده شود شوند می نمی ها های ای ی اند یک
        تا بر یا اما اگر هم نیز هر همه خود من تو او ما شما آنها چه چی چیست چرا چگونه چطور کجا کجاست کی کدام چند چقدر آیا
        کسی کرد کرده کند کنند کنم کنیم کنید کردن دارد دارند داریم باید بین پس روی بدون چون وقتی تر ترین""",
        """ممنون مرسی متشکرم بله آره نه باشه سلام لطفا ادامه بده امتحان کن دیگر دوباره حالا خوب عالی ببخشید""",
    ),
    "fi": Language(
        "finnish",
        "LATIN",
        "äöå",
        """ei eivät emme en ennen että he heidän hän hänen ilman ja jo joka jonka jos jossa jota jotka jälkeen kaikki
        kanssa kenen ketkä koska kuin kuinka kuka kun me meidän meillä mihin mikä miksi milloin millä millainen minkä
        minun minä missä mistä miten mitkä mitä monta montako mukaan mutta myös ne niiden niin näitä nämä ole olemme
        olen oli olivat olla ollut on onko ovat se sekä sen siitä sinun sinä sitä tai te tämä tämän tässä tätä vai vain
        voi voidaan voin voit""",
        """kiitos kyllä joo hei moi selvä jatka kokeile yritä toista toisella tavalla uudelleen nyt hyvä hienoa
        anteeksi""",
    ),
    "fr": Language(
        "french",
        "LATIN",
        "àâæçéèêëîïôœùûüÿ",
        """à a ai au aussi aux avait avant avec avez avoir avons c ce cela ces cet cette chaque chez combien comme
        comment d dans de depuis des doit donc dont du elle elles en entre est et étaient était été être faut il ils j
        je l la laquelle le lequel les lesquels leur leurs lors lui m ma mais me mes moi mon n ne ni nos notre nous on
        ont ou où par pas pendant peut peux plus pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa sans
        se selon ses si son sont sous suis sur t te tous tout toutes très tu un une vos votre vous y ça""",
        """merci beaucoup oui non accord bonjour salut plaît continue continuez vas essaie essaye autre autrement façon
        encore maintenant bien bon parfait super pardon""",
    ),
    "ga": Language(
        "irish",
        "LATIN",
        "áéíóú",
        """a ach ag agus an aon ar as atá ba bhfuil bhí cad cá cathain cé céard cén cha chuig chun conas de den do don é
        faoi fad go gur i í iad idir ina is le leis liom má mar mé mo muid na ná nach ní níl níor nó nuair ó ón sa sé
        seo sí siad sin sna tá tar thar trí tú um""",
        """raibh maith agat sea ceart leor dia duit thoil lean aghaidh bain triail eile arís anois""",
    ),
    "hi": Language(
        "hindi",
        "DEVANAGARI",
        "",
        """का के की को में से पर ने और या है हैं था थे थी हो होता होती होते होना हुआ हुई हुए यह ये वह वे इस उस इन उन इसे
        उसे इसके उसके इसकी उनके एक भी ही तो नहीं न कि जो जिस जब तक लिए साथ द्वारा बाद पहले क्या कौन कौनसा कब कहाँ कहां
        क्यों कैसे कितना कितने कितनी किस किसे किसने किसके किसकी किसका किन मैं हम आप तुम मेरा मेरी मेरे हमारा हमारे हमारी
        अपने अपना अपनी कर करना करने करता करते करें किया किए गया गई गए जाता जाती जाते सकता सकते रहा रहे कुछ कोई सभी लेकिन
        अगर यदि सा सी""",
        """धन्यवाद शुक्रिया हाँ हां ठीक नमस्ते कृपया जारी रखें रखो आगे कोशिश करो दूसरा तरीका फिर अब अच्छा बढ़िया""",
    ),
    "hu": Language(
        "hungarian",
        "LATIN",
        "áéíóöőúüű",
        """a az abban ahol ahogy aki akik akkor alatt amely amelyek ami amikor amit azt azok be csak de e egy el én és
        ez ezek ezt fel ha hány hogy hogyan hol honnan hova hová is itt kell ki kik kinek kit között le lehet lesz már
        meg még melyik mely mennyi mert mi miatt miért mik mikor milyen minden mint mit mivel nagyon nem ő ők pedig sem
        szerint te után vagy vagyok van vannak volt voltak által előtt nélkül""",
        """köszönöm köszi igen rendben szia kérlek folytasd tovább próbáld másik másképp újra most jó tökéletes
        bocsánat""",
    ),
    "hy": Language(
        "armenian",
        "ARMENIAN",
        "",
        """եւ ու է են էր էին եմ ես ենք եք չի չէ որ որը որի որոնք այս այդ այն սա դա նա նրա նրանք մենք դուք իմ մեր ձեր իր
        մի թե կամ բայց եթե համար հետ մեջ վրա մասին հետո առաջ ինչ ինչը ինչու ինչպես ով ում երբ որտեղ քանի որքան արդյոք
        նաեւ էլ ամեն բոլոր կա պետք""",
        """շնորհակալություն մերսի այո ոչ լավ բարեւ խնդրում շարունակիր փորձիր ուրիշ նորից հիմա""",
    ),
    "id": Language(
        "indonesian",
        "LATIN",
        "",
        """ada adalah agar akan aku anda antara apa apakah atas atau bagaimana bagi bahwa banyak belum berapa bisa bukan
        dalam dan dapat dari dengan di dia dimana harus hanya ia ini itu jika juga kami kamu kapan karena ke kenapa
        kepada ketika kita lebih mana manakah mengapa mereka merupakan oleh pada para saat saja sangat saya sebagai
        sebelum sebuah secara sejak semua seperti serta setelah setiap siapa siapakah suatu sudah tanpa telah tentang
        terhadap tersebut tetapi tidak untuk yaitu yang""",
        """terima kasih makasih ya iya oke halo tolong silakan lanjut lanjutkan coba cara lain lagi sekarang baik bagus
        maaf""",
    ),
    "it": Language(
        "italian",
        "LATIN",
        "àèéìòù",
        """a abbiamo ad agli ai al all alla alle anche c che chi ci ciò come con cosa cui da dagli dai dal dall dalla
        dalle degli dei del dell della delle dello deve di dopo dove durante e è ed era erano essere fra fu gli ha hanno
        ho i il in io l la le lei lo loro lui ma mi mia mio molto ne negli nei nel nell nella nelle noi non nostra
        nostro o ogni per perché più posso possiamo può qual quale quali quando quanta quante quanti quanto quella
        quello questa queste questi questo se senza si sia sono stata stati stato su sua sue sui sul sull sulla suo suoi
        ti tra tu tutti tutto un una uno""",
        """grazie mille sì no va bene ciao favore continua vai avanti prova altro altra modo ancora ora adesso perfetto
        ottimo scusa""",
    ),
    "lt": Language(
        "lithuanian",
        "LATIN",
        "ąčęėįšųūž",
        """apie ar arba aš be bei bet bus buvo būti dar dėl gali galima į iki ir iš yra jau jei jeigu ji jie jis jo jos
        jų jūs ką kad kada kai kaip kam kas kiek kieno ko kodėl kokia kokie kokį koks kur kuri kurie kurio kuris kurį
        kuo labai mano mes mūsų ne nei nes nėra nuo o pagal per po prie prieš reikia savo su ši šis šį tai taip tarp tas
        tik tu turi už""",
        """ačiū gerai labas prašau tęsk toliau bandyk pabandyk kitaip kitą vėl dabar puiku atsiprašau""",
    ),
    "ne": Language(
        "nepali",
        "DEVANAGARI",
        "",
        """र छ छन् छैन छु छौं हो होइन हुन् थियो थिए हुन्छ हुने भयो भएको को का की मा ले लाई बाट सँग लागि यो त्यो यी ती यस
        त्यस एक पनि नै तर वा यदि भने भनेर के कुन कहिले कहाँ किन कसरी कति कसले कसको म हामी तपाईं तिमी उनी मेरो हाम्रो
        आफ्नो गर्न गर्ने गरेको गर्छ गरिएको गर्नुहोस् सबै केही कुनै पछि अघि तथा""",
        """धन्यवाद हजुर ठीक नमस्ते कृपया जारी राख्नुहोस् प्रयास अर्को फेरि अब राम्रो""",
    ),
    "nl": Language(
        "dutch",
        "LATIN",
        "éèëïöü",
        """aan al alle als ben bij daar dan dat de deze die dit door dus een en er geen haar had hadden heb hebben heeft
        hem het hier hij hoe hoeveel hun ik in is je jij jouw kan kun kunnen maar me met mij mijn moet moeten na naar
        niet nog of om omdat ons onze ook op over te tijdens toen tot tussen u uit uw van veel voor waar waarmee waarom
        wanneer waren was wat we wel welk welke werd werden wie wij worden wordt zal ze zich zij zijn zo zonder zou""",
        """bedankt dank dankjewel ja nee hallo hoi alsjeblieft graag ga verder doorgaan probeer andere anders manier
        opnieuw nu goed prima perfect""",
    ),
    "no": Language(
        "norwegian",
        "LATIN",
        "æøåé",
        """alle at av ble bli blir blitt da de deg dem den denne der deres det dette din disse du eller en enn er et
        etter for fra før ha hadde ham han hans har hennes her hos hun hva hvem hvilke hvilken hvilket hvis hvor hvordan
        hvorfor i ikke ikkje inn jeg kan kunne man mange med meg mellom men min mine mitt mot mye må ned noe noen når og
        også om opp oss over på seg sin sine sitt skal skulle som så til under ut uten var ved vi vil ville vår våre
        vårt være vært å""",
        """takk tusen ja nei hei greit bra fortsett videre prøv annen annet måte igjen nå perfekt unnskyld""",
    ),
    "pl": Language(
        "polish",
        "LATIN",
        "ąćęłńóśźż",
        """a aby albo ale bez by być był była było były byli będzie co czego czy czym dla dlaczego do gdy gdzie go i ich
        ile ilu im ja jak jaka jaki jakie jakiego jakiej jakim jakich jako jaką je jego jej jest jestem jeśli już kiedy
        kogo komu kto która które którego której który których którym którzy lub ma mają mam mamy mi między mnie moja
        moje może można mój my na nad nas nasz nasza nasze nie niż o od on ona oni oraz po pod podczas przed przez przy
        się są ta także te tego tej ten też to tu tych tylko tym u w we z za ze że został została zostało""",
        """dziękuję dzięki tak dobrze dobra cześć proszę kontynuuj dalej spróbuj inaczej inny sposób ponownie jeszcze
        raz teraz świetnie przepraszam""",
    ),
    "pt": Language(
        "portuguese",
        "LATIN",
        "áàâãçéêíóôõú",
        """a à ao aos após aqui as às até cada com como da das de dela dele depois desde deve do dos durante e é ela
        elas ele eles em entre era eram essa esse esta está estão este eu foi foram há isso isto já lhe mais mas me meu
        minha muito na não nas nem no nos nós nossa nosso num numa o onde os ou para pela pelas pelo pelos pode podem
        podemos por porque porquê posso quais qual quando quantas quanto quantos que quê quem são se sem ser seu seus
        sido sobre sua suas também tem têm temos tenho ter tinha todo todos um uma umas uns você""",
        """obrigado obrigada valeu sim olá oi tchau favor continue continua segue tente tenta outra outro maneira jeito
        novo agora bem bom certo perfeito ótimo desculpe""",
    ),
    "ro": Language(
        "romanian",
        "LATIN",
        "ăâîșțşţ",
        """a acea această acel acest acesta aceste ai al ale am ar are au avea avem că ca când care cât câte câți câţi
        ce cea cei cel cele cine cu cui cum da dacă dar de decât despre din dintre după e ea ei el era este eu fără fi
        fie foarte fost iar îl în între într își la le lor lui mai mea meu ne nici noi nostru noastră nu o pe pentru
        poate pot prin putem s sa să sale sau său se și şi sunt toate trebuie un unde unei unui va""",
        """mulțumesc mulţumesc mersi bine salut bună rog continuă încearcă alt altă altfel nou acum perfect scuze""",
    ),
    "ru": Language(
        "russian",
        "CYRILLIC",
        "абвгдеёжзийклмнопрстуфхцчшщъыьэюя",
        """а без бы был была были было быть будет в вам вас ваш во вот все всё всех вы где да для до его ее её ей если
        есть еще ещё же за зачем здесь и из или им их к как какая какие каким какими каких какого какое какой каком
        какому какую каков какова каково каковы кем ко когда кого кому который которая которое которые которого которой
        котором которых кто куда ли между меня мне может можно мой моя мои мы на над нам нас наш наша наше наши не него
        нее неё ней нет ни них но о об он она они оно от откуда по под после почему перед при про с своей свои свой
        своих себя сколько со так также такое там тем то того тоже только том тот ты у уже чего чей чем чём чему через
        что чтобы чья эта эти этих это этого этой этом этот я является""",
        """спасибо большое хорошо ладно ок привет пока пожалуйста продолжай продолжи дальше давай попробуй другой иначе
        другому способ снова раз теперь сейчас отлично понятно извини""",
    ),
    "sr": Language(
        "serbian",
        "LATIN",
        "čćđšž",
        """a ako ali bez bi bila bili bilo bio biti će da do gde gdje i ih ili ima iz između ja je jer jesu još ju k
        kada kad kako kakav kao ko koga koja koje kojeg kojem koji kojih kojim kojoj koju koliko kod kroz li me mi moj
        može mogu na nad nakon naš ne nego ni nije nisu njegov njihov o od on ona oni ova ovaj ovo po pod pre prije pri
        s sa sam samo se smo su sve svoj šta što ta taj te to tko treba u uz već za zašto zbog""",
        """hvala dobro važi redu zdravo molim nastavi dalje probaj pokušaj drugi drugačije način ponovo sada odlično
        izvini""",
    ),
    "src": Language(
        "serbian",
        "CYRILLIC",
        "абвгдђежзијклљмнњопрстћуфхцчџш",
        """а ако али без би била били било био бити ће да до где и их или има из између ја је јер још када кад како
        какав као ко кога која које којег којем који којих којим којој коју колико код кроз ли ме ми мој може могу на
        над након наш не него ни није нису његов њихов о од он она они ова овај ово по под пре при с са сам само се смо
        су све свој шта што та тај те то треба у уз већ за зашто због""",
        """хвала добро важи реду здраво молим настави даље пробај покушај други другачије начин поново сада одлично
        извини""",
    ),
    "st": Language(
        "sesotho",
        "LATIN",
        "š",
        """ba bona e ea eaba empa ena eng eo ha hae hao haeba hape ho hobane hobaneng hore joang jwang ka kae kapa ke
        kgotsa la le leha mang mme moo na ne neng o oa rona sa se tsa tse tsena wa ya yena""",
        """leboha kea dumela lumela tjhe ee hle tswela pele leka hantle""",
    ),
    "sv": Language(
        "swedish",
        "LATIN",
        "åäöé",
        """alla att av blev bli blir de dem den denna deras dess dessa det detta dig din du där efter eller en ett från
        för före ha hade han hans har hennes hon hos hur här i inte jag kan kunde man med mellan men mig min mina mitt
        mot mycket många måste när någon något några och också om oss på sig sin sina sitt ska skulle som så till under
        upp ur ut utan vad var vara varför varit vart vem vi vid vilka vilken vilket vår våra vårt än är över""",
        """tack ja nej hej okej bra fortsätt vidare försök prova annat annan sätt igen nu perfekt förlåt snälla""",
    ),
    "ta": Language(
        "tamil",
        "TAMIL",
        "",
        """ஒரு இந்த அந்த இது அது இவை அவை மற்றும் அல்லது ஆனால் என்று என என்ற என்பது உள்ள உள்ளது உள்ளன இல்லை இருந்து
        இருந்தது ஆகும் வேண்டும் முடியும் என்ன எது எந்த எவை யார் எப்போது எங்கே எங்கு ஏன் எப்படி எவ்வாறு எத்தனை எவ்வளவு
        நான் நாம் நாங்கள் நீ நீங்கள் அவர் அவர்கள் என் எங்கள் உங்கள் அதன் இதன் மேலும் போது பின்னர் முன் மூலம் பற்றி போன்ற
        சில பல""",
        """நன்றி ஆம் சரி வணக்கம் தயவுசெய்து தொடரவும் தொடர் முயற்சி வேறு மீண்டும் இப்போது நல்லது""",
    ),
    "tr": Language(
        "turkish",
        "LATIN",
        "çğıöşüâîû",
        """acaba ama ancak arasında bazı ben beni benim bir biz bize bizim bu buna bunlar bunu bunun çok çünkü da daha
        dan de değil den dır dir diye e en eğer gibi göre hangi hangisi hangisidir hem hep her hiç ı için idi ile ilgili
        ın in ise kaç kaçtır kadar kez ki kim kimdi kimdir kime kimi kimin kimler mı mıdır mi midir mu mü na nasıl nda
        nde ne neden nedir neler nelerdir nerede nerededir nereden nereye neydi neye neyi neyin niçin nın nin niye nun
        nün o olan olarak oldu olduğu olur ona onlar onu onun önce sen siz sonra şey şu ta tarafından te tüm un ün üzere
        var vardı vardır ve veya ya yani ye yı yi yok""",
        """teşekkürler teşekkür ederim sağol evet hayır tamam peki merhaba selam lütfen devam et dene başka yol şekilde
        tekrar şimdi iyi güzel harika pardon""",
    ),
    "yi": Language(
        "yiddish",
        "HEBREW",
        "",
        """און די דער דאס דעם א אן אין איז זענען זיינען געווען פון מיט אויף צו פאר ביי נאך ניט נישט אז אבער אדער אויב
        איך דו ער זי עס מיר איר זיי זיך מיין זיין אונדזער האט האבן וועט ווערט וואס ווער ווען וואו ווו ווי פארוואס וויפל
        וועלכע וועלכער אויך נאר""",
        """דאנק יא ניין גוט ביטע ווייטער ווידער איצט""",
    ),
}

ENGLISH_SMALL_TALK = """
    actually ahead already alright anything anyway approach awesome back better bit bye carry change cheers
    come continue cool correct didnt different doesnt dont else exactly explain fine first fix get go good great hello
    help hey hi hm hmm hold idea instead keep know last leave left less let lgtm like look make maybe mind much nah need
    never new next nice nope now off oh ok okay one option out perfect pick please pls proceed put really recall
    remember rest right say second see seem something sorry sound start still stop stuff sure thank thanks thats thing
    think thx try ty undo use wait want way well whatever whichever work wrong yeah yep yes yet yup"""
# Chinese, Japanese and Korean are not cut into words, so theirs is taken out of the text. Longer phrases come first.
UNSPACED_SMALL_TALK = """
    谢谢 謝謝 多谢 感谢 感謝 非常 辛苦 没问题 沒問題 没关系 没错 不错 可以 继续 繼續 接着 下一步 明白 知道
    收到 了解 再见 就这样 这样 开始 等等 一下 麻烦 不用 不对 不是 [你您好的请請是对對行嗯哦啊吧呢了啦很太棒再试試我做]
    ありがと う?ござい(?:ます|ました) どうも よろしく お(?:願|ねが)い (?:いた)?し(?:ます|ました) わかりました
    分かりました 承知 大丈夫 お疲れ(?:様|さま) 助かりました 続きを (?:続|つづ)けて 進めて もう一度 やって ください
    下さい こんにちは おはよう いいえ はい うん ええ いい そう それで では じゃあ です でした どうぞ 次へ [うねよ]
    감사합니다 고맙습니다 고마워요? 계속 진행 해 주세요 줘 알겠(?:습니다|어요?) 좋(?:습니다|아요?) 안녕하세요
    아니요 [네예응]"""
