PRAGMA application_id = 1836540281;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE details (key TEXT PRIMARY KEY, token_logprobs TEXT, billing TEXT);
INSERT INTO "details" VALUES('e9d134ed191cab392bf828bf1f887ba9230a3520ce34bc747713adf61a87f3df','[["I think.\nAnswer: ",-0.5],["5000",-0.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('53529369dd4db151ef96f0b1fbc20d8e9160dbe5df019ab35181e02717edf297','[["I think.\nAnswer: ",-0.5],["5018",-1.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('21d110fead7ce255f7be85cc03621aff21527295dee3b31ceea977fff715119d','[["I think.\nAnswer: ",-0.5],["5008",-0.2]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('1b3ab7885dbce51e3343b4ac884465d8f8b76b2ce931be5ab5fc984e4c151441','[["I think.\nAnswer: ",-0.5],["5010",-0.8]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('8c5f639f6b6e7bd72b3a6de275b422e5f0b3d3f98dfb99d6202af36891e2f282','[["I think.\nAnswer: ",-0.5],["5000",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('f73043e23d841d34395118d92d45af2d9f0f51f53d6c6de80a3c5b310d14dbc0','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('e1964ccfb090337a714f6e7ab8be87d5202cc48cbcfa187f3df9756cbc4a9068','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('896c046eedf7631717efbb280bc3724edbe725646b675f74188174ab9290e245','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('eb39cfc4fbec364cf880640175699eb1b46bccbd48d0fa2d2fef79ce7bf21c18','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('3b9ff64d5e68318f6bc7f68f235a111115ebd6195dab14bee77727601f4176e6','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('40375ecaaaaad39d8c83a6e0b20655ae0ab06fa6f8018e9e6077da2c7f91095c','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('aa051f63508f58eeae55b7e1a6de12c4253823d07473df76b6fe82953f1b2508','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('1f7fb10a8c676b82b690578663d0d6439b8317d1ab82f88de8d2518c4c86d617','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('314d12544dad95b5bef8fd6d43e45f2d57ce0a50fe3351f6c920c154f7de5079','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('4625b4bbd45dd3f84f5c2bde7748a2c79fb8492b11fdeecf66f41827994a6aaf','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('79ef5218caba180032577856376ca511a2cd98642fa879ce7076b1eb1a760e3e','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('229740d9a10850dec4126ac69b3b6481f05a4230bcf5457fc78fbf8bc7033fca','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('67bde787c03bb44f5e41a1a6f644e4525d8d67e0dc1aaeaaf09c8ec2506382e3','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('a0b46a83d8b11d5d3930f3412c0025b0635b92cb64b6515ad7dc4d9912669b27','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('44cfb2cdb74d599ee570c968c1ad3945ac280d2a8633d020edeb267b608cb555','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('1b53be4d30ef956ae163731779421c4c62453ba232169ed99e6bf5b93858d23d','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('1b1cb944168e0bcae3b1d2946d72efa927605230191fb34fa8235ba7c21fb209','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('64b6388626604f49f5999d0efec5bf95b62ca685269c575d273aba71746c965c','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('2f638f545ba967cc50e2cff94ff8caf0300b704f292332f706ff64784a3f9b1e','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('7feff716fd588a064e8e11f68c5373ebd33253cafe5a4c0d4e96c3324d74f4e4','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('cee20b4bd55e1d83f4e65bf8bfc7c436a718e8c0b8a89d3a402448ef737577b8','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('f7a4b085596135cde29af0c21d0e2efad206b212ba9c869d166d1d272ffc1014','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('a07702cfeb5588da2352da74574a1cc8121ceb65a6ca664f6272be742923711d','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('c120766a7c5fc21b6e092e08486c211a5df1a19f39bea445a1d2c3a2d8b1afe0','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('708daeed32768cfc0699eb9ab95b9b65434d80d338213fcec4ff2965e56003e3','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('e5332bab87287c6fcfec2e61b74131d2ca6e3ea81813f5866876f7645e16c89e','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('5fb3c519e6f47ebb2b0d1d1aadd562ac920bf0f8fbbc51bdc47f00c4d9fb6207','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('d721f3b8740d1e9af0ddf5a7202b529d2cb3dded26023a85a45540f0836deb2d','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('2c168dab3fe5d93e214b1da3ab794b42674b6cdf9eb9c2e1853c2c23b7533f2e','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('d44fb8809c74caba26784ee7d8bd75f4d9f819677a83345088b6e7ac18329c0f','[["I think.\nAnswer: ",-0.5],["5010",-1.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('35ec277c03a0255e4d1faff15367c9cfadbcdb7ab1eae856a5499e7f2d75a447','[["I think.\nAnswer: ",-0.5],["5000",-0.4]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('283bdfd932c7660ed88fb6cb9159fedafd40d3f37261e973b115ed79d03e2101','[["I think.\nAnswer: ",-0.5],["5000",-0.4]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('3b42f544320eac5c3014164e5a6163d3367f9022c93f322d47bc23472d89ff68','[["I think.\nAnswer: ",-0.5],["5000",-0.4]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('4e47892cdbca2c42d9c1233d2e79ca2b3ebdf5db10fde5628dd277674db6405a','[["I think.\nAnswer: ",-0.5],["5035",-0.8]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('9d03f34cf8e87df55590f90b458c7f07030da8b4946905f4de72a2df0b63d5e4','[["I think.\nAnswer: ",-0.5],["5035",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('d8fb4a7b8be19a75661720a5deb2da044770758f5d70bfadaef18f219f9c120b','[["I think.\nAnswer: ",-0.5],["5024",-0.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('809dd98f962e4e0f802b1012210f566e00c05671911cadfa54633a58149b39f2','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('00363f763a0cfddc7700f37147cce755c0446dd15a5264c60ab5e0b9c813ea90','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('2d3615f003ddf63d660fc11dd59004c9a3c559b6f03c93d5a812ba922023f07e','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('4cd13aa5bb845e91a05e81729eebb6c7c7378122c5fb48a9c3c4dd351f5f167c','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('aba704c0c3e983200e85200ff4cf7fc18ed144306dcb94819a507ead5e984326','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('007bc862662a049ff0ba3995686e7fd824d77aa9ee9d08a2761fc90657262bef','[["I think.\nAnswer: ",-0.5],["C",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('ec4962bef77027914249b5c2b3dfa3ec0f6f2edf374dc8df0fdcf8ac768a3f12','[["{\"answer\": \"",-0.5],["C",-0.4],["\"}",0.0]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('c525529fb1c145708a7336823faa92abcc7b5e51c34e78444d989b6a868f61a6','[["I think.\nAnswer: ",-0.5],["C",-0.3]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('626e8696aa47d19291cecdfeb63f1b4a2e9dd041235bc5c8a96ada295ba216a0','[["I think.\nAnswer: ",-0.5],["A",-1.0]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('d6380499f163a10e9b2e6d6b8d19f9641f9dafac2a7e9c8fd829c52b715c38c0','[["I think.\nAnswer: ",-0.5],["C",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('76bbf3fc48aff2acfe1a5cf5edf4e94816cccf9a0c9f7b665a0e7081fd9d3b8a','[["I think.\nAnswer: ",-0.5],["billing",-0.8]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('ab7cf71a1e00cfe0cf3e995c48c5786f1b1ef16ed3d0ac37649153c7fab2d17b','[["{\"answer\": \"",-0.5],["returns",-0.3],["\"}",0.0]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('46043df5d2ca06ec5668cfbc209ea7a41c07ee8bd30ee7ba1469013154c32376','[["I think.\nAnswer: ",-0.5],["returns",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('78eba9b5f3c7caa4f4060837750ce4f5c7f6c4bc34b87a65f68410df1fc7ff28','[["I think.\nAnswer: ",-0.5],["returns",-0.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('0058b9d0d07d85c4cb716b429637a5092d1d0bf4e59bb88c7091a3c0bd6f5311','[["I think.\nAnswer: ",-0.5],["returns",-0.3]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('7e8b6d8f73f4c8f6c7bf57e1369fb676111ee8d973fbe5270a6e8096e7975e61','[["I think.\nAnswer: ",-0.5],["yes",-0.2]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('bbd18158b34bf226752f936a68eb42e389170462f0c2b0f6123f3f06ffee63d2','[["{\"answer\": \"",-0.5],["yes",-0.7],["\"}",0.0]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('1c6bf746ce9eb4a963ce5862f57962ffe7348fff27f6f8a3421cf49198119ff2','[["I think.\nAnswer: ",-0.5],["no",-0.8]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('896a2e5f08e9bb97dbfb4b24a118b58b95ded47552f583837f1deea552717446','[["I read it.\n",-0.5],["{\"vendor\": \"Mill31\", \"total\": 1, \"due\": \"2031-03-04\"}",-0.5]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('ed0deddecd22e130b5f67e9c413cd4d04ef0f7d4e88b4d9a3b508803b8e21ba0','[["I read it.\n",-0.5],["{\"vendor\": \"Mill31\", \"total\": 1090, \"due\": \"2031-03-04\"}",-0.5]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('6bae10bc4f029c6bf7e354fa98ca9a4324bfd4766304091bd8967956d02c177f','[["I read it.\n",-0.5],["{\"vendor\": \"Mill30\", \"total\": 1055, \"due\": \"2031-03-03\"}",-0.6]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('0bfbdef6be140ca00069af07aa776f418f4c697eb4303042ef650edb926bf3c1','[["I read it.\n",-0.5],["{\"vendor\": \"Mill30\", \"total\": 1055, \"due\": \"2031-03-03\"}",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('a971f11f6a541e830cf2414e7bac511e315cb7c620e6ff98a4d568c83bd20e03','[["I think.\nAnswer: ",-0.5],["shipping",-0.4]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('3afd5613c564ee8f0449ef33104f11ac4d37d01094cbea9c20b160634d9d40ba','[["{\"answer\": \"",-0.5],["shipping",-0.6],["\"}",0.0]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('b3e5c9fa53d6aa80521e1483f82f2b4691f6d5529ae5c0ed71802bcb2cd90016','[["I think.\nAnswer: ",-0.5],["shipping",-0.6]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('4bf75dcf74db247f00de45c1cfac8a44af76b8f78ccec447cd9f308dc11eaae1','[["I think.\nAnswer: ",-0.5],["returns",-1.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('6b38297006e882e46321c584547463ca2d04b92b91e7b1d9d68da61e3e0fa39a','[["I think.\nAnswer: ",-0.5],["shipping",-0.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('17e93b19a29016de740ba5dbcb414fa8ff1c3ff3e96c5043aafc0b8378a156ba','[["I think.\nAnswer: ",-0.5],["918",-0.5]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('75b9d7ab2b8864e5b8c31e8f3ea219c97b93abcb4993f456b0d7b163a14d9b9c','[["I think.\nAnswer: ",-0.5],["907",-0.2]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('0dac1745d6d69d370f5cf9d96a5a48f2d3027a1cadce12b5e7f35d0f33e08629','[["I think.\nAnswer: ",-0.5],["957",-0.4]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('a6bfc4ba98483cd44585701d95c3e7b97bb7b65ded9b1397e7b942d16db68af2','[["I think.\nAnswer: ",-0.5],["957",-0.2]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('2a53fcc37ad9732f8eac970a965bb7c9ca183af86c5af41289654bb478bb77b8','[["{\"answer\": \"",-0.5],["shipping",-0.4],["\"}",0.0]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('7f476b79191f3c70d8f1d37676e1d45a0e085a0e19d7a164583cefba53352fde','[["I think.\nAnswer: ",-0.5],["returns",-0.6]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('6e1c7cf818264a9a6dd515b983e2a01a2f80f721c2818ff6374635d2e3df995e','[["{\"answer\": \"",-0.5],["returns",-0.3],["\"}",0.0]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
CREATE TABLE replies (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, endpoint TEXT NOT NULL, model TEXT NOT NULL,
    text TEXT NOT NULL, truncated INTEGER NOT NULL, logprobs TEXT,
    prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, cost REAL, created REAL NOT NULL
);
INSERT INTO "replies" VALUES('e9d134ed191cab392bf828bf1f887ba9230a3520ce34bc747713adf61a87f3df','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5000',0,NULL,39,4,2.3500000000000002007e-04,1.79888385546043324475e+09);
INSERT INTO "replies" VALUES('53529369dd4db151ef96f0b1fbc20d8e9160dbe5df019ab35181e02717edf297','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5018',0,NULL,39,4,2.3500000000000002007e-04,1.79888385547768592841e+09);
INSERT INTO "replies" VALUES('21d110fead7ce255f7be85cc03621aff21527295dee3b31ceea977fff715119d','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5008',0,NULL,26,4,0.00017,1.79888385547967886925e+09);
INSERT INTO "replies" VALUES('1b3ab7885dbce51e3343b4ac884465d8f8b76b2ce931be5ab5fc984e4c151441','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5010',0,NULL,26,4,0.00017,1.79888385549356365203e+09);
INSERT INTO "replies" VALUES('8c5f639f6b6e7bd72b3a6de275b422e5f0b3d3f98dfb99d6202af36891e2f282','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5000',0,NULL,30,4,0.00019,1.79888385551165914531e+09);
INSERT INTO "replies" VALUES('f73043e23d841d34395118d92d45af2d9f0f51f53d6c6de80a3c5b310d14dbc0','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5010',0,NULL,29,4,8.99999999999999921156e-05,1.79888385651706051828e+09);
INSERT INTO "replies" VALUES('e1964ccfb090337a714f6e7ab8be87d5202cc48cbcfa187f3df9756cbc4a9068','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5010',0,NULL,25,4,8.19999999999999873954e-05,1.79888385651753139496e+09);
INSERT INTO "replies" VALUES('896c046eedf7631717efbb280bc3724edbe725646b675f74188174ab9290e245','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5010',0,NULL,38,4,0.000108,1.79888385651782655716e+09);
INSERT INTO "replies" VALUES('eb39cfc4fbec364cf880640175699eb1b46bccbd48d0fa2d2fef79ce7bf21c18','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5010',0,NULL,26,4,8.4e-05,1.79888385652132105829e+09);
INSERT INTO "replies" VALUES('3b9ff64d5e68318f6bc7f68f235a111115ebd6195dab14bee77727601f4176e6','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5010',0,NULL,29,4,0.000185,1.79888385652163910869e+09);
INSERT INTO "replies" VALUES('40375ecaaaaad39d8c83a6e0b20655ae0ab06fa6f8018e9e6077da2c7f91095c','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5010',0,NULL,25,4,0.000165,1.79888385652191162104e+09);
INSERT INTO "replies" VALUES('aa051f63508f58eeae55b7e1a6de12c4253823d07473df76b6fe82953f1b2508','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5000',0,NULL,46,4,0.00027,1.79888385652220034595e+09);
INSERT INTO "replies" VALUES('1f7fb10a8c676b82b690578663d0d6439b8317d1ab82f88de8d2518c4c86d617','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5000
Confidence: 90%',0,NULL,47,6,0.000295,1.79888385652246665952e+09);
INSERT INTO "replies" VALUES('314d12544dad95b5bef8fd6d43e45f2d57ce0a50fe3351f6c920c154f7de5079','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5000',0,NULL,46,4,0.000124,1.7988838565227379799e+09);
INSERT INTO "replies" VALUES('4625b4bbd45dd3f84f5c2bde7748a2c79fb8492b11fdeecf66f41827994a6aaf','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5000
Confidence: 90%',0,NULL,47,6,1.41999999999999982139e-04,1.79888385652300691604e+09);
INSERT INTO "replies" VALUES('79ef5218caba180032577856376ca511a2cd98642fa879ce7076b1eb1a760e3e','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5000',0,NULL,29,4,8.99999999999999921156e-05,1.7988838565233118534e+09);
INSERT INTO "replies" VALUES('229740d9a10850dec4126ac69b3b6481f05a4230bcf5457fc78fbf8bc7033fca','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5000',0,NULL,25,4,8.19999999999999873954e-05,1.79888385652681493751e+09);
INSERT INTO "replies" VALUES('67bde787c03bb44f5e41a1a6f644e4525d8d67e0dc1aaeaaf09c8ec2506382e3','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5010',0,NULL,46,4,0.000124,1.79888385652720332141e+09);
INSERT INTO "replies" VALUES('a0b46a83d8b11d5d3930f3412c0025b0635b92cb64b6515ad7dc4d9912669b27','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I think.
Answer: 5000
Confidence: 90%',0,NULL,47,6,1.41999999999999982139e-04,1.79888385652776432036e+09);
INSERT INTO "replies" VALUES('44cfb2cdb74d599ee570c968c1ad3945ac280d2a8633d020edeb267b608cb555','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,29,4,3.7e-05,1.79888385831682205196e+09);
INSERT INTO "replies" VALUES('1b53be4d30ef956ae163731779421c4c62453ba232169ed99e6bf5b93858d23d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,29,4,3.7e-05,1.79888385831764435773e+09);
INSERT INTO "replies" VALUES('1b1cb944168e0bcae3b1d2946d72efa927605230191fb34fa8235ba7c21fb209','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,29,4,3.7e-05,1.79888385831794357302e+09);
INSERT INTO "replies" VALUES('64b6388626604f49f5999d0efec5bf95b62ca685269c575d273aba71746c965c','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,25,4,3.29999999999999957538e-05,1.79888385831824898714e+09);
INSERT INTO "replies" VALUES('2f638f545ba967cc50e2cff94ff8caf0300b704f292332f706ff64784a3f9b1e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,38,4,4.59999999999999932597e-05,1.79888385832152771946e+09);
INSERT INTO "replies" VALUES('7feff716fd588a064e8e11f68c5373ebd33253cafe5a4c0d4e96c3324d74f4e4','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,26,4,3.4e-05,1.79888385832254099842e+09);
INSERT INTO "replies" VALUES('cee20b4bd55e1d83f4e65bf8bfc7c436a718e8c0b8a89d3a402448ef737577b8','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,26,4,3.4e-05,1.79888385832337355609e+09);
INSERT INTO "replies" VALUES('c651b140b361b181e1996de564c1c6e9f7a94da055a514d115b323eed0d62b20','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```python
print(5009 + 1)
```',0,NULL,26,5,3.59999999999999941357e-05,1.79888385832413721086e+09);
INSERT INTO "replies" VALUES('f7a4b085596135cde29af0c21d0e2efad206b212ba9c869d166d1d272ffc1014','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,51,4,5.9e-05,1.79888385832752132416e+09);
INSERT INTO "replies" VALUES('a07702cfeb5588da2352da74574a1cc8121ceb65a6ca664f6272be742923711d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,56,4,6.4e-05,1.79888385832944869995e+09);
INSERT INTO "replies" VALUES('c120766a7c5fc21b6e092e08486c211a5df1a19f39bea445a1d2c3a2d8b1afe0','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,53,4,6.1e-05,1.79888385832976698875e+09);
INSERT INTO "replies" VALUES('708daeed32768cfc0699eb9ab95b9b65434d80d338213fcec4ff2965e56003e3','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,29,4,3.7e-05,1.79888385833033108713e+09);
INSERT INTO "replies" VALUES('e5332bab87287c6fcfec2e61b74131d2ca6e3ea81813f5866876f7645e16c89e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,46,4,5.4e-05,1.79888385833289265632e+09);
INSERT INTO "replies" VALUES('5fb3c519e6f47ebb2b0d1d1aadd562ac920bf0f8fbbc51bdc47f00c4d9fb6207','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,32,4,3.99999999999999964958e-05,1.7988838583332841396e+09);
INSERT INTO "replies" VALUES('d721f3b8740d1e9af0ddf5a7202b529d2cb3dded26023a85a45540f0836deb2d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010
Confidence: 55%',0,NULL,44,6,5.6e-05,1.79888385833448314664e+09);
INSERT INTO "replies" VALUES('2c168dab3fe5d93e214b1da3ab794b42674b6cdf9eb9c2e1853c2c23b7533f2e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,35,4,4.29999999999999948756e-05,1.79888385833478760722e+09);
INSERT INTO "replies" VALUES('d44fb8809c74caba26784ee7d8bd75f4d9f819677a83345088b6e7ac18329c0f','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,26,4,3.4e-05,1.79888385968748497961e+09);
INSERT INTO "replies" VALUES('22595b11f6402c15b5943e1cadec852aa83c081245063b31fc54d100ae3ab1af','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```python
print(5009 + 1)
```',0,NULL,37,5,4.7e-05,1.79888385968820548052e+09);
INSERT INTO "replies" VALUES('35ec277c03a0255e4d1faff15367c9cfadbcdb7ab1eae856a5499e7f2d75a447','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,45,4,5.29999999999999939995e-05,1.79888385968848586084e+09);
INSERT INTO "replies" VALUES('283bdfd932c7660ed88fb6cb9159fedafd40d3f37261e973b115ed79d03e2101','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,50,4,5.79999999999999935659e-05,1.79888385968878340725e+09);
INSERT INTO "replies" VALUES('3b42f544320eac5c3014164e5a6163d3367f9022c93f322d47bc23472d89ff68','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,55,4,6.3e-05,1.79888385969123363499e+09);
INSERT INTO "replies" VALUES('e4862c8f53a033fc205b027a95b64a9cc4a60da68284d45dfc3f855588c21282','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',31,1,3.3e-05,1.79888385969943284982e+09);
INSERT INTO "replies" VALUES('c17cbd405f46550902a219aff885921cb56b028504020426fed6be55aed4d489','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',31,1,3.3e-05,1.79888385969978260988e+09);
INSERT INTO "replies" VALUES('97bcaaa7c4b5e3b66cba0291617ae3bb43855d8c82a7e8f8bf04d9a00da607a0','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',38,1,3.99999999999999964958e-05,1.79888385970008707042e+09);
INSERT INTO "replies" VALUES('958cb6cc4addf40412698958a16d7f833c8f8007fe960fe9d2e10eade2fb7689','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5008',0,NULL,26,4,3.4e-05,1.7988838601260147095e+09);
INSERT INTO "replies" VALUES('1fa2195b75e7bbed23db58df5db16f275a4aafa28bde598eecc719e6115384a3','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5008',0,NULL,26,4,3.4e-05,1.79888386012641048432e+09);
INSERT INTO "replies" VALUES('b9fd0ad558392d67341c5f81556cb042fbe220a341aba17fbce64e30703124e4','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5018',0,NULL,26,4,3.4e-05,1.79888386012662792202e+09);
INSERT INTO "replies" VALUES('fb74d31eae2e1f00fa3dcf1c37b36bd45c7b12d0f693ee410f2a4103e7cfe19f','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I checked it. Rating: 2',0,NULL,76,5,4.30000000000000043645e-04,1.79888386083359217643e+09);
INSERT INTO "replies" VALUES('17238a03479fdeb5cb068e1793e4e53bd2fdd6e550f7f4f815089dac27efdc42','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I checked it. Rating: 8',0,NULL,76,5,4.30000000000000043645e-04,1.79888386083394813536e+09);
INSERT INTO "replies" VALUES('1b269367236497982abe214daba22d3103ed64abecb12e62cc2125b90d852e03','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,26,4,3.4e-05,1.79888386085307550431e+09);
INSERT INTO "replies" VALUES('545ba1d0d3348d212d809ff38b99b7bc60f2a13bc5184d0be5c5915e55fb7b33','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I checked it. Rating: 2',0,NULL,76,5,8.59999999999999897512e-05,1.7988838613479166031e+09);
INSERT INTO "replies" VALUES('6a40874919ae1b8cdc0917851e7d59a6e59bec83310b7fc41fda7f46a50302ce','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I checked it. Rating: 9',0,NULL,76,5,8.59999999999999897512e-05,1.79888386134881401055e+09);
INSERT INTO "replies" VALUES('46689413cb1b3045410034e5d45da5d40f3e0a2f2c0333d3cf917269b2525b1f','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',35,1,3.7e-05,1.79888386179318451882e+09);
INSERT INTO "replies" VALUES('0184395c42ee7108fdd305d4a3d32f0d1db3beddf60c374b944a6f0438da61e0','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',35,1,3.7e-05,1.79888386179358386995e+09);
INSERT INTO "replies" VALUES('8a406f3e9959c551a23f3d7704697535ca20e9e0ea4c1fd0049f9309125faa80','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',31,1,3.3e-05,1.79888386224726819989e+09);
INSERT INTO "replies" VALUES('21534a2a2b80497fc45babad320951cc3e480a64279e6303c3e007d592272c44','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',31,1,3.3e-05,1.79888386224765491486e+09);
INSERT INTO "replies" VALUES('837c1843c49c66f9f0f07c758b2d02e8c488a2fe494bc2bc7d05f78ff8cde3de','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5000',0,NULL,29,4,0.000185,1.79888386244590091703e+09);
INSERT INTO "replies" VALUES('0b85557efff30dc50f07a4d85c94605215c9b132af66db773f942c70658aa75d','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5000',0,NULL,29,4,0.000185,1.79888386244658350946e+09);
INSERT INTO "replies" VALUES('f707b2fcbe5071824ad7564dc82e1980b4a2b137377295c23efe4b700bcecee6','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5000',0,NULL,29,4,0.000185,1798883862.44736);
INSERT INTO "replies" VALUES('2846fbe057ad6ff62f0636d5964a9bbd4e18f93784284a09e7d18e7901c09e15','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5016',0,NULL,29,4,0.000185,1.79888386246496462823e+09);
INSERT INTO "replies" VALUES('eba7d43493afa879156264caa410c9b3a1ffbef9af63a7f9f31d30579e8c1517','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5016',0,NULL,29,4,0.000185,1.79888386246559739108e+09);
INSERT INTO "replies" VALUES('98f1148839a7032d13dff441e10935759d546579fa252b562cfa8b9b94e7f514','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5026',0,NULL,29,4,0.000185,1.79888386246607637404e+09);
INSERT INTO "replies" VALUES('e51a8e07f7f485614c03a1b9ac8de5947ff839100a441c3187912595e38fe876','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5016',0,NULL,25,4,3.29999999999999957538e-05,1.79888386265026235582e+09);
INSERT INTO "replies" VALUES('33d7524f5fd8fe39eddcd318318af7f5f246353ed40294c32a6dc1f7c443c482','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5016',0,NULL,29,4,3.7e-05,1.79888386274215888969e+09);
INSERT INTO "replies" VALUES('ca4ddfce6adb39e95964d2e4176caab340fa5e632134cbcc2c2f18b130743f2d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5026',0,NULL,52,4,5.99999999999999947437e-05,1.79888386283986067767e+09);
INSERT INTO "replies" VALUES('ea7d9f79b1143ea16f6b5eab3a61d00e928901a3ac767423de88139176181582','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5016',0,NULL,29,4,3.7e-05,1.79888386302068710321e+09);
INSERT INTO "replies" VALUES('a8f6b465575ba001c83f1c77f17dd6cb4c2aa2a650c58dfc8f00b655a5a6bd8b','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5016',0,NULL,29,4,3.7e-05,1.79888386302137446397e+09);
INSERT INTO "replies" VALUES('0295716f72d8de329d36fcb5560842a36691eff5c7db5c205368a693fb28aa15','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5016',0,NULL,29,4,3.7e-05,1.7988838630220816135e+09);
INSERT INTO "replies" VALUES('58025f558c0047160e73a346db14ba5ce91bb8ebedf8401ce2b7c50a841c5cb1','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5016',0,NULL,29,4,0.000185,1.79888386341075682639e+09);
INSERT INTO "replies" VALUES('0fc37326d5d8ebd3b233f20a3e29e275c11997e4e36fbd19f6ca54eec51f992f','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5016',0,NULL,29,4,0.000185,1.79888386341704034805e+09);
INSERT INTO "replies" VALUES('efb921440779669b29bd70b0b877506161082f678938b3f2e3be36ab74e4fcf0','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5026',0,NULL,29,4,0.000185,1.79888386341773724554e+09);
INSERT INTO "replies" VALUES('76a7d8e1126f18afa742c297784ccd5fd1dea4b2f2450ac80421c5f9d2b83697','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5016',0,NULL,29,4,0.000185,1.79888386341799068456e+09);
INSERT INTO "replies" VALUES('c21f2c76eb9fc61ae1ae56f23df838604a1a81281b1cc3d484927314ec4979ba','3f8c218621242fd309c82e9fddaecb361966adac38e9bf9263c6cf8e994c61a4','http://models.invalid/v1','openai/scripted-large','I think.
Answer: 5016',0,NULL,29,4,0.000185,1.79888386341981697082e+09);
INSERT INTO "replies" VALUES('faffa9752c6b8ed547c39261732844d8cbc675204562f01403b5ba0a03c1aab8','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```python
print(5025 + 1)
```',0,NULL,40,5,4.99999999999999956198e-05,1.79888386389011406896e+09);
INSERT INTO "replies" VALUES('889d0b68e7c08b1f9cfa598acf9da207978179a20980f4f7f2372500adec284e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5010',0,NULL,51,4,5.9e-05,1.79888386395074462891e+09);
INSERT INTO "replies" VALUES('4e47892cdbca2c42d9c1233d2e79ca2b3ebdf5db10fde5628dd277674db6405a','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5035',0,NULL,26,4,3.4e-05,1.7988838643539888859e+09);
INSERT INTO "replies" VALUES('9d03f34cf8e87df55590f90b458c7f07030da8b4946905f4de72a2df0b63d5e4','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5035',0,NULL,29,4,3.7e-05,1.79888386435452818866e+09);
INSERT INTO "replies" VALUES('d8fb4a7b8be19a75661720a5deb2da044770758f5d70bfadaef18f219f9c120b','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5024',0,NULL,25,4,3.29999999999999957538e-05,1.79888386435655069353e+09);
INSERT INTO "replies" VALUES('76f69189175254900710be0ff68c8f71d5dc8213d4742b84b689302c9057ad54','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',35,1,3.7e-05,1.79888386435953044886e+09);
INSERT INTO "replies" VALUES('a84cc9a0a22aedc4d77272bf2982b2841de7cfac24397f10a6d97731ced61113','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',35,1,3.7e-05,1.79888386435989856716e+09);
INSERT INTO "replies" VALUES('809dd98f962e4e0f802b1012210f566e00c05671911cadfa54633a58149b39f2','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 6600',0,NULL,25,4,3.29999999999999957538e-05,1.79888386955575776101e+09);
INSERT INTO "replies" VALUES('00363f763a0cfddc7700f37147cce755c0446dd15a5264c60ab5e0b9c813ea90','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 6600',0,NULL,29,4,3.7e-05,1.79888386955755090719e+09);
INSERT INTO "replies" VALUES('2d3615f003ddf63d660fc11dd59004c9a3c559b6f03c93d5a812ba922023f07e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 253',0,NULL,25,4,3.29999999999999957538e-05,1.79888386958092236517e+09);
INSERT INTO "replies" VALUES('4cd13aa5bb845e91a05e81729eebb6c7c7378122c5fb48a9c3c4dd351f5f167c','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 952',0,NULL,29,4,3.7e-05,1.79888386958278107645e+09);
INSERT INTO "replies" VALUES('1cd4dee91449dbfaed6f16c61378c8cffc200392bbe42f8539b12ab7b1ff908f','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```python
print(326 + 1)
```',0,NULL,37,5,4.7e-05,1.79888386958475828165e+09);
INSERT INTO "replies" VALUES('aba704c0c3e983200e85200ff4cf7fc18ed144306dcb94819a507ead5e984326','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 860',0,NULL,38,4,4.59999999999999932597e-05,1.79888386959118342397e+09);
INSERT INTO "replies" VALUES('007bc862662a049ff0ba3995686e7fd824d77aa9ee9d08a2761fc90657262bef','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: C',0,NULL,38,4,4.59999999999999932597e-05,1.79888386994217467306e+09);
INSERT INTO "replies" VALUES('ec4962bef77027914249b5c2b3dfa3ec0f6f2edf374dc8df0fdcf8ac768a3f12','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','{"answer": "C"}',0,NULL,33,2,3.7e-05,1.79888386994276857373e+09);
INSERT INTO "replies" VALUES('c525529fb1c145708a7336823faa92abcc7b5e51c34e78444d989b6a868f61a6','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: C',0,NULL,47,4,5.49999999999999951818e-05,1.79888386994310188297e+09);
INSERT INTO "replies" VALUES('626e8696aa47d19291cecdfeb63f1b4a2e9dd041235bc5c8a96ada295ba216a0','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: A',0,NULL,35,4,4.29999999999999948756e-05,1.79888386994343662259e+09);
INSERT INTO "replies" VALUES('d6380499f163a10e9b2e6d6b8d19f9641f9dafac2a7e9c8fd829c52b715c38c0','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: C',0,NULL,55,4,6.3e-05,1.79888386994381260872e+09);
INSERT INTO "replies" VALUES('76bbf3fc48aff2acfe1a5cf5edf4e94816cccf9a0c9f7b665a0e7081fd9d3b8a','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: billing',0,NULL,42,4,4.99999999999999956198e-05,1.79888387093163681028e+09);
INSERT INTO "replies" VALUES('ab7cf71a1e00cfe0cf3e995c48c5786f1b1ef16ed3d0ac37649153c7fab2d17b','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','{"answer": "returns"}',0,NULL,37,2,4.1e-05,1.79888387093220281599e+09);
INSERT INTO "replies" VALUES('46043df5d2ca06ec5668cfbc209ea7a41c07ee8bd30ee7ba1469013154c32376','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: returns',0,NULL,51,4,5.9e-05,1.79888387093259668352e+09);
INSERT INTO "replies" VALUES('78eba9b5f3c7caa4f4060837750ce4f5c7f6c4bc34b87a65f68410df1fc7ff28','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: returns',0,NULL,39,4,4.7e-05,1.79888387093290376666e+09);
INSERT INTO "replies" VALUES('0058b9d0d07d85c4cb716b429637a5092d1d0bf4e59bb88c7091a3c0bd6f5311','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: returns',0,NULL,59,4,6.7e-05,1.79888387093325233462e+09);
INSERT INTO "replies" VALUES('596b71e18962806df782673ee5af1d90f91ab55ae8399ce90cec138f9ddabc01','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',51,1,5.3e-05,1.79888387093951034544e+09);
INSERT INTO "replies" VALUES('c8e7abb49c2959b076c480e0868cca77b71f34e51ac5a5262706f39dc72e8bae','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',49,1,5.1e-05,1.79888387094012784954e+09);
INSERT INTO "replies" VALUES('b74376479521cc2b523df1784b6d4c97396cce3b9bd2f40b36d893f3a3818bbb','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',51,1,5.3e-05,1.79888387094067645072e+09);
INSERT INTO "replies" VALUES('029ea8adf8165c49cee5c5795158ce493731251fe2157f777ac6a1a974497815','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: shelf_a',0,NULL,52,4,5.99999999999999947437e-05,1.79888387098094677928e+09);
INSERT INTO "replies" VALUES('7e8b6d8f73f4c8f6c7bf57e1369fb676111ee8d973fbe5270a6e8096e7975e61','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: yes',0,NULL,27,4,3.5e-05,1.79888387120734119422e+09);
INSERT INTO "replies" VALUES('bbd18158b34bf226752f936a68eb42e389170462f0c2b0f6123f3f06ffee63d2','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','{"answer": "yes"}',0,NULL,22,2,2.6e-05,1.79888387120788192747e+09);
INSERT INTO "replies" VALUES('1c6bf746ce9eb4a963ce5862f57962ffe7348fff27f6f8a3421cf49198119ff2','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: no',0,NULL,36,4,4.4e-05,1.79888387120819902417e+09);
INSERT INTO "replies" VALUES('309121eaf348e221ba0232b76eb35c53fc8225947e3ded3a46323d4cd16f340a','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 2031-05-22',0,NULL,31,4,3.9e-05,1.79888387124293589597e+09);
INSERT INTO "replies" VALUES('57895403aefad089186fcaabe105ce1ba2d1120b86e7b760aaebf1ae5f113cee','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 22\sqrt{2}',0,NULL,34,4,4.2e-05,1.79888387130367136002e+09);
INSERT INTO "replies" VALUES('c5f60df8405f13ba28873ca19fe214a29a12943b3ec7e1a2a67a82a71f14f2b7','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: west',0,NULL,37,4,4.49999999999999960578e-05,1.79888387133921885492e+09);
INSERT INTO "replies" VALUES('1d5e9d299c136a8fb35e360ff9e19a858f4e4383e04798522dac861c99e845fe','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: Nobody Known',0,NULL,34,5,4.4e-05,1.79888387137457251545e+09);
INSERT INTO "replies" VALUES('cbab002e475e31b6313b0f191b8a509281d8853a64013d19a0e917065c247242','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 66 m',0,NULL,39,5,4.9e-05,1.79888387140638923646e+09);
INSERT INTO "replies" VALUES('896a2e5f08e9bb97dbfb4b24a118b58b95ded47552f583837f1deea552717446','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I read it.
{"vendor": "Mill31", "total": 1, "due": "2031-03-04"}',0,NULL,53,9,7.1e-05,1.79888387243827223781e+09);
INSERT INTO "replies" VALUES('ed0deddecd22e130b5f67e9c413cd4d04ef0f7d4e88b4d9a3b508803b8e21ba0','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I read it.
{"vendor": "Mill31", "total": 1090, "due": "2031-03-04"}',0,NULL,50,9,6.8e-05,1.7988838724411430359e+09);
INSERT INTO "replies" VALUES('b11e18a067d82504ecab0de7294836f419f2ce8255c8d964c9812740f5883629','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',66,1,6.79999999999999859114e-05,1.79888387244532275193e+09);
INSERT INTO "replies" VALUES('c8a4d329521a2ac1bd61ff2a4939bbaf8e789b1c483c7909579e144f06b9fe12','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',66,1,6.79999999999999859114e-05,1.79888387244569420819e+09);
INSERT INTO "replies" VALUES('6bae10bc4f029c6bf7e354fa98ca9a4324bfd4766304091bd8967956d02c177f','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I read it.
{"vendor": "Mill30", "total": 1055, "due": "2031-03-03"}',0,NULL,53,9,7.1e-05,1.79888387246362876892e+09);
INSERT INTO "replies" VALUES('0bfbdef6be140ca00069af07aa776f418f4c697eb4303042ef650edb926bf3c1','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I read it.
{"vendor": "Mill30", "total": 1055, "due": "2031-03-03"}',0,NULL,50,9,6.8e-05,1.798883872466543436e+09);
INSERT INTO "replies" VALUES('a971f11f6a541e830cf2414e7bac511e315cb7c620e6ff98a4d568c83bd20e03','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: shipping',0,NULL,94,4,0.000102,1.79888387323275709146e+09);
INSERT INTO "replies" VALUES('3afd5613c564ee8f0449ef33104f11ac4d37d01094cbea9c20b160634d9d40ba','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','{"answer": "shipping"}',0,NULL,89,2,9.3e-05,1.79888387323543548585e+09);
INSERT INTO "replies" VALUES('b3e5c9fa53d6aa80521e1483f82f2b4691f6d5529ae5c0ed71802bcb2cd90016','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: shipping',0,NULL,103,4,0.000111,1798883873.23578);
INSERT INTO "replies" VALUES('4bf75dcf74db247f00de45c1cfac8a44af76b8f78ccec447cd9f308dc11eaae1','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: returns',0,NULL,91,4,9.9e-05,1.79888387323606824871e+09);
INSERT INTO "replies" VALUES('6b38297006e882e46321c584547463ca2d04b92b91e7b1d9d68da61e3e0fa39a','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: shipping',0,NULL,111,4,0.000119,1.79888387323643898969e+09);
INSERT INTO "replies" VALUES('52a9d8c1834628dcbbace9e6247a6455349861c8e8caead98d80f326f29078bc','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',64,1,6.59999999999999915076e-05,1.79888387324139356615e+09);
INSERT INTO "replies" VALUES('4bd2c7cd77c134039d89a9afab92ec2fdb532c04b317df396e7f5bcb85e68d50','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',62,1,6.4e-05,1.79888387324220776555e+09);
INSERT INTO "replies" VALUES('243c8102869215a4ab47268f53eb1594051179cc544386002f16821d3957d057','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',64,1,6.59999999999999915076e-05,1.79888387324252867691e+09);
INSERT INTO "replies" VALUES('efe1f809ef3fa5c1ce123cfddda09a389f48d0cf79bd2b206fade36bb4701e06','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```sql
SELECT COUNT(*) FROM t
```',0,NULL,64,6,7.6e-05,1.79888387375452566147e+09);
INSERT INTO "replies" VALUES('085efe3da071be4671c42f910c56494dd009b7d810f8641d144688ec3bc6a893','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 3',0,NULL,58,4,6.6e-05,1.79888387375493168833e+09);
INSERT INTO "replies" VALUES('4d4af143743771bb91394b32e9d7b49e0818ee583f2bf37a4c4b984e9f17e208','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```sql
SELECT COUNT(*) FROM t
```',0,NULL,52,6,6.4e-05,1.79888387375517463679e+09);
INSERT INTO "replies" VALUES('1c9197f733e8f524bfa2dc8c53a67b5702ce918eda68e2263faca0ce25c0911c','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 1',0,NULL,46,4,5.4e-05,1.79888387375546050066e+09);
INSERT INTO "replies" VALUES('fae1586f2f4fa8b74014d644217a0409926f1d8355f705317962124bf2b6fbe3','e61cf0303c41aeec1902dcb9aa978f6a3e16601ccd5b4fbc7646fc2d6427fd57','http://models.invalid/v1','openai/scripted','I think.
Answer: 5240',0,NULL,29,4,NULL,1.7988838738585410118e+09);
INSERT INTO "replies" VALUES('17e93b19a29016de740ba5dbcb414fa8ff1c3ff3e96c5043aafc0b8378a156ba','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 918',0,NULL,51,4,5.9e-05,1.79888387448094511037e+09);
INSERT INTO "replies" VALUES('75b9d7ab2b8864e5b8c31e8f3ea219c97b93abcb4993f456b0d7b163a14d9b9c','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 907',0,NULL,59,4,6.7e-05,1.79888387448298239703e+09);
INSERT INTO "replies" VALUES('ff5c70620181fd2761bbf108619f3dd1d45269c43ec6b8ed6c95540577448e85','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',48,1,5.0e-05,1.79888387448636960985e+09);
INSERT INTO "replies" VALUES('28f22e6f0f809d65346867e596ab63b1bd1056153e69e37f54667e99779278b2','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',48,1,5.0e-05,1.79888387448673629765e+09);
INSERT INTO "replies" VALUES('0dac1745d6d69d370f5cf9d96a5a48f2d3027a1cadce12b5e7f35d0f33e08629','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 957',0,NULL,51,4,5.9e-05,1.79888387448882770543e+09);
INSERT INTO "replies" VALUES('a6bfc4ba98483cd44585701d95c3e7b97bb7b65ded9b1397e7b942d16db68af2','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 957',0,NULL,59,4,6.7e-05,1.79888387449059748649e+09);
INSERT INTO "replies" VALUES('cd3aed3d9b4ae73693e7929324167438e71eeceb64ad96c4a814d74a2c1805f2','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','<summary>A customer needs help.</summary>',0,NULL,72,4,8.0e-05,1.79888387491617774967e+09);
INSERT INTO "replies" VALUES('2a53fcc37ad9732f8eac970a965bb7c9ca183af86c5af41289654bb478bb77b8','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','{"answer": "shipping"}',0,NULL,53,2,5.7e-05,1.79888387492089939115e+09);
INSERT INTO "replies" VALUES('7f476b79191f3c70d8f1d37676e1d45a0e085a0e19d7a164583cefba53352fde','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: returns',0,NULL,58,4,6.6e-05,1.79888387492316222191e+09);
INSERT INTO "replies" VALUES('9416493972d6d428f02c27afaed71a29d38f07193ae2c496dd5a809815b081d6','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',50,1,5.2e-05,1.79888387492665719987e+09);
INSERT INTO "replies" VALUES('7e531ec89239e6e9b740932cfa2c14a6e7f056a4d89390ba932a5bd298cd6dee','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',52,1,5.4e-05,1.79888387492739772795e+09);
INSERT INTO "replies" VALUES('b6ad9d73602c90684a57c0229a9abaa64e97ba950d56b8d92d1b553f8a5f27a7','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','<summary>A customer needs help.</summary>',0,NULL,74,4,8.2e-05,1.79888387492958593373e+09);
INSERT INTO "replies" VALUES('6e1c7cf818264a9a6dd515b983e2a01a2f80f721c2818ff6374635d2e3df995e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','{"answer": "returns"}',0,NULL,55,2,5.9e-05,1.79888387493148493769e+09);
INSERT INTO "replies" VALUES('3c2016057b565a2c62dc6467f46bbd2f8873664b5fd1f32cc336cd4e76b958ec','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5312',0,NULL,39,4,4.7e-05,1.7988838749547581673e+09);
INSERT INTO "replies" VALUES('2d6b409a468e14f386be94988e91720c0b5561e872ccfc5ee398a68a8ee4c5ec','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5322',0,NULL,39,4,4.7e-05,1.79888387495549392702e+09);
INSERT INTO "replies" VALUES('08e129c201b4eec7b93841d627b9705d59ee8b087dd6939fe7c0b62bd254bc4d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I think.
Answer: 5312',0,NULL,39,4,4.7e-05,1.79888387495654201511e+09);
CREATE TRIGGER replaced AFTER INSERT ON replies
    BEGIN DELETE FROM details WHERE key = new.key; END;
COMMIT;
