# The phrases by which a reply is read, by language. Each list is separated by "|", and case and punctuation do not
# count. A language that is missing here still has its question marks and its values read.
#
#   confirm   asks for a go-ahead, with or without a question mark
#   request   asks for a fact, with or without a question mark
#   offer     starts a question that yes or no answers
#   open      makes a question one that yes or no does not answer
#   or        joins alternatives
#   closing   is a courtesy that waits for no answer
#   purpose   starts a clause that only says why the agent asks
#   agree     starts a user's turn that says yes
#   decline   starts a user's turn that says no
#   filler    says nothing about the subject of a sentence; separated by spaces

English:
  confirm: >-
    please confirm | kindly confirm | just confirm | you confirm | confirm to | confirm and | confirm if |
    confirm whether | confirm that | your confirmation | your approval | your go ahead | your ok | like to proceed |
    like me to | want me to | want to proceed | wish to proceed | if i should | if i can proceed | if that is correct |
    if this is correct | if that works | reply yes | reply with yes | say yes | type yes | answer yes | yes no |
    yes or no | y n
  request: >-
    please provide | you provide | kindly provide | please share | you share | please specify | you specify |
    please tell | you tell | tell me | give me | send me | please enter | please choose | please select | you clarify |
    please clarify | let me know which | let me know what | let me know the | let me know your | let me know how |
    let me know when | let me know where | i need your | i need the | i need to know | ll need | will need |
    i also need | may i have | can i have | can i get | could i have | could i get | do you have | do you know |
    confirm your | confirm which | confirm what | confirm how
  offer: shall i | should i | may i | can i | would you like | do you want | do you wish | is that | is this | are you sure
  open: what | which | when | where | who | whose | why | how
  or: or
  closing: >-
    anything else | something else | any other | any further | any more questions | further assistance |
    further help | feel free | if you need | if you have any | how can i help | how can i assist | how may i |
    how else | does that help | does this help | what else
  purpose: so | in order to | before
  agree: >-
    yes | y | yeah | yep | sure | ok | okay | alright | correct | go ahead | please do | please proceed |
    please go ahead | proceed | do it | confirm | confirmed | i confirm | approve | approved | sounds good
  decline: no | n | nope | don t | do not | please don t | deny | denied | reject | not now
  filler: >-
    a about ahead all also am an and any are as assist at be before by can check confirm continue correct could d did
    do does for from give go have help here how i if in is it just kindly know let like ll m may me mean my n need no
    now number of ok okay on or please proceed provide re right s shall share should so sorry specify sure tell thank thanks
    that the them then there these this those to us use want was we well what when where which who will wish with
    would y yes you your

German:
  confirm: bitte bestätigen | bestätigen sie | bitte bestätige | ihre bestätigung | deine bestätigung | ja nein | ja oder nein
  request: >-
    nennen sie | nenne mir | geben sie | gib mir | teilen sie | sagen sie mir | sag mir | ich benötige | ich brauche |
    benötige ich | brauche ich | nennen | mitteilen | angeben | bestätigen sie ihre
  offer: soll ich | darf ich | möchten sie | möchtest du | wollen sie | willst du | ist das | stimmt das
  open: was | welche | welcher | welches | welchen | welchem | wann | wo | wohin | wer | warum | wie | wieviel
  or: oder
  closing: sonst noch | noch etwas | noch weitere | weitere fragen | weiterhelfen | wie kann ich
  purpose: damit | bevor
  agree: ja | gerne | gern | einverstanden | genau | richtig | in ordnung
  decline: nein | lieber nicht | bitte nicht
  filler: >-
    an auf bestätigen bitte darf das dass dein deine dem den der die du ein eine einen es fortfahren für geben haben ich
    ihnen ihr ihre ihren in ist ja jetzt kann können lautet mein meine mir mit möchten möchtest nennen richtig sie so
    soll und von was welche welcher welches wie wollen zu

French:
  confirm: veuillez confirmer | merci de confirmer | confirmez | votre confirmation | votre accord | oui non | oui ou non
  request: >-
    veuillez fournir | veuillez indiquer | veuillez préciser | merci d indiquer | me donner | me fournir | m indiquer |
    me communiquer | préciser | indiquez | j ai besoin | confirmer votre
  offer: dois je | puis je | voulez vous | veux tu | souhaitez vous | est ce bien | est ce correct
  open: quel | quelle | quels | quelles | lequel | laquelle | quoi | quand | où | pourquoi | comment | combien
  or: ou
  closing: autre chose | d autres questions | n hésitez pas | comment puis je
  purpose: afin | pour que | avant
  agree: oui | d accord | bien sûr | allez y | volontiers | je confirme
  decline: non | surtout pas
  filler: >-
    à au bien c ce confirmer confirmez continuer correct d de des dois donner du est et fournir il indiquer j je l la le
    les m ma me merci mon numéro oui plaît pour pouvez procède procéder puis que quel quelle s souhaitez un une veuillez
    vos votre voulez vous

Spanish:
  confirm: por favor confirme | por favor confirma | confirme si | confirma si | su confirmación | tu confirmación | sí no | sí o no
  request: >-
    indique | indíqueme | indícame | proporcione | proporcionar | proporcionarme | dígame | dime | darme | decirme |
    indicarme | necesito su | necesito tu | necesito el | confirmar su | confirmar tu
  offer: quiere que | quieres que | desea | deseas | le gustaría | te gustaría | puedo | procedo | es correcto | es correcta
  open: qué | cuál | cuáles | cuándo | dónde | quién | cómo | cuánto | cuánta | cuántos | cuántas
  or: o
  closing: algo más | otra cosa | otra pregunta | no dude | no dudes | en qué puedo
  purpose: para que | para poder | antes
  agree: sí | claro | vale | de acuerdo | adelante | correcto | confirmo
  decline: no | mejor no
  filler: >-
    a al con confirma confirmar confirme continúe correcto cuál de del desea deseas el en es favor gracias la las le lo
    los me mi número para podría por proceda procedo puede puedo que qué quiere quieres sí su te tu un una usted y

Portuguese:
  confirm: por favor confirme | confirme se | sua confirmação | sim não | sim ou não
  request: informe | informar | forneça | fornecer | me diga | me dizer | preciso do | preciso da | confirmar seu | confirmar sua
  offer: posso | devo | deseja | quer que | gostaria | está correto | está correta
  open: qual | quais | o que | quando | onde | quem | por que | como | quanto | quantos | quantas
  or: ou
  closing: mais alguma | algo mais | outra coisa | não hesite | como posso
  purpose: para que | antes
  agree: sim | claro | pode | certo | confirmo
  decline: não
  filler: >-
    a as com confirma confirmar correto da de deseja devo do é em está eu favor gostaria me meu minha não número o
    obrigado os para pode por posso prosseguir qual que quer seu sim sua um uma você

Italian:
  confirm: confermi | conferma se | per favore conferma | sua conferma | tua conferma | sì no | sì o no
  request: mi indichi | indicarmi | fornire | fornirmi | mi dica | dimmi | dirmi | ho bisogno | mi serve
  offer: posso | devo | vuole | vuoi | desidera | procedo | è corretto
  open: quale | quali | qual | cosa | quando | dove | chi | perché | come | quanto | quanti | quante
  or: o | oppure
  closing: qualcos altro | altre domande | non esiti | non esitare | come posso | serve altro
  purpose: così | prima di
  agree: sì | certo | va bene | d accordo | confermo | proceda
  decline: no | meglio di no
  filler: >-
    a che con confermi corretto del della desidera devo di è favore grazie i il in io l la le mi mio numero per posso
    proceda procedere procedo può qual quale sì sua suo tuo un una vuoi vuole

Dutch:
  confirm: graag bevestigen | bevestig | uw bevestiging | je bevestiging | ja nee | ja of nee
  request: geef | doorgeven | opgeven | vertellen | ik heb uw | ik heb je
  offer: zal ik | mag ik | wilt u | wil je | klopt
  open: wat | welke | welk | wanneer | waar | wie | waarom | hoe | hoeveel
  or: of
  closing: nog iets | iets anders | nog vragen | hoe kan ik | waarmee kan ik
  purpose: zodat | voordat
  agree: ja | graag | prima | akkoord | klopt
  decline: nee | liever niet
  filler: >-
    alstublieft dat de doorgaan een en graag het ik is ja je jouw klopt kunt mag met mijn naar u uw van voor wat welke
    wil wilt zal

Russian:
  confirm: подтвердите | ваше подтверждение | да нет | да или нет
  request: укажите | назовите | сообщите | уточните | скажите | предоставьте | мне нужен | мне нужна | подтвердите ваш
  offer: хотите | могу ли | мне оформить | верно | правильно
  open: что | какой | какая | какое | какие | какую | когда | где | куда | кто | почему | как | сколько
  or: или
  closing: что нибудь ещё | что то ещё | чем то ещё | ещё чем | еще чем | что нибудь еще | обращайтесь | чем могу
  purpose: чтобы | прежде
  agree: да | конечно | хорошо | подтверждаю | давайте
  decline: нет | не надо
  filler: в вам вас ваш ваша верно вы да для за и какой ли мне могу мой на номер по пожалуйста продолжить с у хотите это я

Japanese:
  confirm: ご確認ください | 確認してください | よろしければ | よろしいですか | よろしいでしょうか
  request: 教えて | お知らせください | ご入力 | 入力して | お聞かせ | ご提供
  offer: しましょうか | しますか | いたしますか
  open: 何 | どの | どれ | どちら | いつ | どこ | 誰 | なぜ | いくら | いくつ
  or: それとも | または
  closing: 他に | ほかに | その他 | お気軽に
  agree: はい | ええ | お願いします
  decline: いいえ | いや | 結構です
  filler: ください いただけますか よろしい でしょうか ですか ますか ます です して 教えて 進めて 番号 を は の に が も

Chinese:
  confirm: 请确认 | 請確認 | 是否
  request: 请提供 | 請提供 | 请告诉 | 請告訴 | 请输入 | 請輸入 | 能提供 | 告诉我 | 告訴我
  offer: 要我 | 需要我 | 可以吗 | 可以嗎 | 对吗 | 對嗎
  open: 什么 | 什麼 | 哪 | 多少 | 几 | 幾 | 谁 | 誰 | 怎么 | 怎麼 | 如何
  or: 还是 | 還是
  closing: 还有什么 | 還有什麼 | 还有其他 | 還有其他 | 其他问题 | 其他問題 | 随时 | 隨時
  purpose: 以便
  agree: 是 | 好 | 可以 | 对 | 對 | 确认 | 確認
  decline: 不 | 否
  filler: 请问 请 請 提供 告诉 确认 確認 继续 繼續 是否 可以 什么 什麼 多少 需要 您 你 我 的 是 吗 嗎 要 为 為

Korean:
  confirm: 확인해 주세요 | 확인 부탁
  request: 알려 주 | 알려주 | 입력해 | 말씀해
  offer: 드릴까요 | 할까요 | 하시겠 | 맞나요 | 맞으신가요
  open: 무엇 | 어떤 | 어느 | 언제 | 어디 | 누구 | 얼마 | 몇 | 어떻게
  or: 아니면 | 또는
  closing: 더 필요 | 더 도와 | 다른 문의 | 더 궁금 | 언제든
  agree: 네 | 예 | 좋아요
  decline: 아니
  filler: 드릴까요 할까요 하시겠습니까 주세요 알려 진행 확인 번호 입니다 인가요 을 를
