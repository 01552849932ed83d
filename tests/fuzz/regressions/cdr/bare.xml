<a><Note>4000 - x</Note><DocumentResponse><Response><ReferenceID>F001-1</ReferenceID><ResponseCode>0</ResponseCode></Response></DocumentResponse></a>
