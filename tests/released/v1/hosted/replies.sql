PRAGMA application_id = 1836540281;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE replies (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, endpoint TEXT NOT NULL, model TEXT NOT NULL,
    text TEXT NOT NULL, truncated INTEGER NOT NULL, logprobs TEXT,
    prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, cost REAL, created REAL NOT NULL
);
INSERT INTO "replies" VALUES('5e1edd615fa238a050fbb988e0a6da23c6cb48eab5ea0791527592f0a75f1d5d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add.
Answer: 2600',0,NULL,45,4,5.29999999999999939995e-05,1.7983170415071587562e+09);
INSERT INTO "replies" VALUES('744ced0a8fb3e9a49110529513aa6201c7f0e9204feeb7a15d45c4ea2f6ce55b','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add on.
Answer: 2600',0,NULL,29,5,5.4e-05,1.79831704150804209713e+09);
INSERT INTO "replies" VALUES('0571278661c461330fd6ae2ffed64ab911ff61b11b1b7ad4be7a32ee55019ca5','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add.
Answer: 2608',0,NULL,45,4,5.29999999999999939995e-05,1798317041.57167);
INSERT INTO "replies" VALUES('64a18d8981d4f170a7029df876ae8bf87257bbb85d78d07863468ec0e053610c','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add on.
Answer: 508744',0,NULL,29,5,5.4e-05,1.79831704157302713388e+09);
INSERT INTO "replies" VALUES('95bbc1c3fa1cee9bd7b541d88e8b18365efc6c82d5436129c3969f9c60cd7be9','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.357, "No": -1.204}',31,1,3.3e-05,1.79831704157519698143e+09);
INSERT INTO "replies" VALUES('e2afb74e60dffe030f952c1984e5d2fe768724cad11d89bfa674991c743f137f','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -2.526, "No": -0.083}',32,1,3.4e-05,1.79831704157547092441e+09);
INSERT INTO "replies" VALUES('b97159e4ae196c54dfeff8c74a32faa67e54265cc6f326bf18cc6d7c567e7f55','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add.
Answer: 508888',0,NULL,45,4,5.29999999999999939995e-05,1.79831704164108157153e+09);
INSERT INTO "replies" VALUES('5adccb96b0b989a7a067666d01a3bd4fffd8c9bbe2e10cecb078742e095fdd94','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add on.
Answer: 511965',0,NULL,29,5,5.4e-05,1.79831704164254736894e+09);
INSERT INTO "replies" VALUES('353c8b81f3a28dafc4b76f2364ca878e1d7e0a8448e4442de9aba979629f6b6b','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -1.079, "No": -0.416}',31,1,3.3e-05,1.79831704164463663099e+09);
INSERT INTO "replies" VALUES('d01631f3e7d9a2ba2db9c56634ae10229c881b1b1846d47f2330b8ff3a16a45a','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -2.303, "No": -0.105}',32,1,3.4e-05,1.79831704164493799214e+09);
INSERT INTO "replies" VALUES('b1b3312359ee10e0b2e957bac36df2c5e59e4e8b8bb57dfd5ae807195ea65e28','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on.
Answer: 508600',0,NULL,26,6,3.8e-05,1.79831704164560127255e+09);
INSERT INTO "replies" VALUES('51d282ec6ed1332d9a4721f46bd9e19f37911f7149f70e5f87e30966b10d9447','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -2.813, "No": -0.062}',33,1,3.5e-05,1.79831704164677453044e+09);
INSERT INTO "replies" VALUES('faaf9da3264c0bd9584085e2e8f86633e3c5fe581e86ef0e38faa38f077fc219','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on on.
Answer: 512410',0,NULL,25,7,3.9e-05,1.79831704164758539202e+09);
INSERT INTO "replies" VALUES('d7a0665ae45c801120d0b49daaba1323a1105d436a35ab0c465432b570656a0d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -0.942, "No": -0.494}',34,1,3.6e-05,1.79831704164867043497e+09);
INSERT INTO "replies" VALUES('c34ba8f5d42018e73eabf8e523fd79d177532b3d48b409f0901d94f069852340','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','```python
print(510281)
```',0,NULL,37,3,5.20000000000000035761e-05,1.79831704164955115321e+09);
INSERT INTO "replies" VALUES('adfbf98d367408fb688cd3ae44fbb495b536b7e47855eafe985b3cb6a7f43a13','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 511965',0,NULL,29,5,3.9e-05,1.79831704164978337283e+09);
INSERT INTO "replies" VALUES('2163477dbcfb126d8ce514aea904e65bc8a35c66dbe94989c41f7866edd608cb','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -1.715, "No": -0.198}',36,1,3.8e-05,1.79831704165854883194e+09);
INSERT INTO "replies" VALUES('4b11bde426fdb58eeadfa3faac2dfded2da5d20e17436eeb726047a6b0ea771a','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 511965',0,NULL,29,5,3.9e-05,1.7983170416599259377e+09);
INSERT INTO "replies" VALUES('5f99dd38194b93132fba2c2825e1e16fc3ed311a6475ff48269bfba563cd9c51','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 511965',0,NULL,29,5,3.9e-05,1.79831704166024017332e+09);
INSERT INTO "replies" VALUES('fb576e660fbabeb1745184e1324a6453f99d048c16da35c66bcb41379597e38b','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```python
print(510281)
```',0,NULL,37,3,4.3e-05,1.79831704166047668452e+09);
INSERT INTO "replies" VALUES('7553e4779c410f3fd428d8a6cff121f90ea191d449b30bf6aede846949186f0e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on.
Answer: 2624',0,NULL,45,6,5.6999999999999996364e-05,1.79831704174819850925e+09);
INSERT INTO "replies" VALUES('995c78a4c048f79d1258393064ca02e3f7327b68323ab18971128af855e2b8af','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add on on on.
Answer: 510330',0,NULL,29,7,6.40000000000000106564e-05,1.79831704174942588799e+09);
INSERT INTO "replies" VALUES('b363ae0d15df681bce0f455c07ada875a5b6584b4c57809b82ba98da13322386','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.431, "No": -1.05}',33,1,3.5e-05,1.79831704175137162206e+09);
INSERT INTO "replies" VALUES('1a5774c35d76bfc96c355677bc7412fa58edf2f7080c17c4bc6e2c2947c822ec','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -1.514, "No": -0.248}',34,1,3.6e-05,1.79831704175161147122e+09);
INSERT INTO "replies" VALUES('71cf79d46c20866a46fcd26364de4e6904636fe6b1367fd81b85ea2ac148b8e3','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add.
Answer: 508683',0,NULL,26,4,3.4e-05,1.79831704175226950647e+09);
INSERT INTO "replies" VALUES('5c9d3343c6c3b22a9ec4da64bee460856d8e54583cc5a2166038bfdf619178e8','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','No',0,'{"Yes": -2.408, "No": -0.094}',31,1,3.3e-05,1798317041.75328);
INSERT INTO "replies" VALUES('915324bc78c0b064dc19999490b6a1b15487be752ec6ee617601b55e89090128','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on.
Answer: 2600',0,NULL,26,6,3.8e-05,1.79831704181168770782e+09);
INSERT INTO "replies" VALUES('4d3766778671de2786a4844d6b4177499b8d4b7a1bdeb4d22a6799b7f3943c24','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on on.
Answer: 2600',0,NULL,25,7,3.9e-05,1.79831704181292247775e+09);
INSERT INTO "replies" VALUES('a3862ac688dc47dc73a73e97a378f4defdf9e0b291bfef0a042fb29bd24f2baf','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 2600',0,NULL,29,5,3.9e-05,1.7983170420255568027e+09);
INSERT INTO "replies" VALUES('376d0cf80dc3857d01a510b4a5b9da78a6d69789162869557f5c38dd5257969e','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 2600',0,NULL,29,5,3.9e-05,1.79831704202680873875e+09);
INSERT INTO "replies" VALUES('43dd54dcdcbbd7c48c31ebf58bfa7d1b0c90ad862a47b34392d25b01448f36db','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 2600',0,NULL,29,5,3.9e-05,1.79831704202706718449e+09);
INSERT INTO "replies" VALUES('8daeb9aa56cefdb8dd9df8c88f54ca614ea21f790f2bf47d0b4d59bb836ff490','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on on.
Answer: 511520',0,NULL,44,7,5.8e-05,1.79831704202728605269e+09);
INSERT INTO "replies" VALUES('668a1aee18ac360745fd0989f971ac6187b8d5988c9f421026b5873876908536','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```python
print(2600)
```',0,NULL,37,3,4.3e-05,1.79831704202749538424e+09);
INSERT INTO "replies" VALUES('25108fdd4c92ed7b97ebccd5568f8b4ec17acbf1e708dc78d10447699681ed53','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 510655',0,NULL,69,5,7.9e-05,1.79831704202771258359e+09);
INSERT INTO "replies" VALUES('32ff02ea4181657ea160249bc39d6df8a08de47769abbd710b0cef01d0dbce67','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','```python
print(2600)
```',0,NULL,37,3,5.20000000000000035761e-05,1.79831704202796554561e+09);
INSERT INTO "replies" VALUES('651a90b942a701b77631a75f128547f88fc57c393d9c27f1e1fce86f66db8a71','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 508744',0,NULL,29,5,3.9e-05,1.79831704211976575857e+09);
INSERT INTO "replies" VALUES('c971f40d56a62257481fb51da4b4e89ac444ee51f0bf2d9a1636e112441680fd','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 508744',0,NULL,29,5,3.9e-05,1.79831704212121605869e+09);
INSERT INTO "replies" VALUES('1a7022046710a5fc9cec6f4669644f0479880f9cccce8867081598ae27a9d05c','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 508744',0,NULL,29,5,3.9e-05,1.79831704212145924567e+09);
INSERT INTO "replies" VALUES('1a7f42e48fe81bc6958d5ac9e4ae782c758956959abf4637fa94508783aba7a6','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on on.
Answer: 2608',0,NULL,44,7,5.8e-05,1.79831704212167501448e+09);
INSERT INTO "replies" VALUES('e44975519036734a693cd6019a891ddbfd1bfe487efa52a8882df7bc56cc27e7','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on.
Answer: 507623',0,NULL,26,6,3.8e-05,1.79831704212191796307e+09);
INSERT INTO "replies" VALUES('d1e5f1180cbe2d59b28be6039f4b38c4772794a025bf9c82df57d576e9ca7695','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','```python
print(2608)
```',0,NULL,37,3,4.3e-05,1.79831704212212800976e+09);
INSERT INTO "replies" VALUES('0a25a337b465477703a81bd93ebe5ba6db46aa8a73acd59b78e0c7732329b184','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 511336',0,NULL,69,5,7.9e-05,1.7983170421223454475e+09);
INSERT INTO "replies" VALUES('f72f224fe85a57f60c1ecb30c3bd35ba41202bc0abeb011bab14712c0489aca5','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','```python
print(2608)
```',0,NULL,37,3,5.20000000000000035761e-05,1.79831704212256622316e+09);
INSERT INTO "replies" VALUES('1d68f33e2e4e7a89a5342ad8fb03f5d87353496b04ebe476d48898305ddb5597','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on on on.
Answer: 2608',0,NULL,25,7,3.9e-05,1.79831704226881051067e+09);
INSERT INTO "replies" VALUES('61e98ff097430fc13d8c125790d49225b5561f4018dddd511183ad9a170edc05','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','2',0,NULL,45,1,4.7e-05,1.79831704227135968205e+09);
INSERT INTO "replies" VALUES('40d985224624bd4151bc6e5cdacf6145eda0e1c2ee23ae3f69d92c599dc196dd','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','9',0,NULL,47,1,4.9e-05,1.79831704227160763735e+09);
INSERT INTO "replies" VALUES('e8c8fba43c689d004004154a9f2ef45994054c26a6cb3159a823058a56c1b59a','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','9',0,NULL,44,1,4.6e-05,1.79831704227181911467e+09);
INSERT INTO "replies" VALUES('a83d00c520bc53b23e0bd8e4182a2ea625aa432162e3295064e259182c18a43e','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I add on.
Answer: 2600',0,NULL,29,5,4.42500000000000049326e-05,1.79831704233120822904e+09);
INSERT INTO "replies" VALUES('0b29161e165e732a80236a3cd56f2989ce3f5f8bd07e34e86f427b3b9480db27','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I add on on on.
Answer: 2600',0,NULL,25,7,5.025e-05,1.79831704233267164233e+09);
INSERT INTO "replies" VALUES('6e50fa2d22a89f2015090a29f0e2111ae59f4d9bbb598d65782d69372994ceee','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I add.
Answer: 2600',0,NULL,45,4,5.175e-05,1.79831704233300018313e+09);
INSERT INTO "replies" VALUES('b9f11085f174936e9fbe3c6bbbaa66f465f933009b6eb0a07af4c5fbf678321c','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I add on.
Answer: 508744',0,NULL,29,5,4.42500000000000049326e-05,1.79831704239460659026e+09);
INSERT INTO "replies" VALUES('93281f9f8736b98decd617542e6bd2e7d5f989e67353edd22d47c1407e055460','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I add on on on.
Answer: 2608',0,NULL,25,7,5.025e-05,1.79831704239590358732e+09);
INSERT INTO "replies" VALUES('b9d7ab15d8e4bc3f8e0f4a84d66f62feb263f295adb67d69b20fbdbf76bff1e4','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','I add.
Answer: 2608',0,NULL,45,4,5.175e-05,1.79831704239615488053e+09);
INSERT INTO "replies" VALUES('3ade155ea4bd728d54c352b194f0d68b592769848c534d4e8abe5b6c664bf11c','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.198, "No": -1.715}',34,1,3.6e-05,1.79831704239921593658e+09);
INSERT INTO "replies" VALUES('e3bd81e21229b158e795d2a244e982e115c4163ae660c4257e71b0d2f52b4cea','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add on on on.
Answer: 2600',0,NULL,25,7,6.0e-05,1.7983170424614610672e+09);
INSERT INTO "replies" VALUES('1081f5a04a83c8090745e3c36910d8c2306b3d46a66bdfe78e475cc0e4d21b24','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add.
Answer: 2600',0,NULL,45,4,6.5e-05,1.79831704246305131913e+09);
INSERT INTO "replies" VALUES('baaf19364bdf18e76832e33b3044545728f63dc86dcd11b033b20682e41d421c','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add on on on.
Answer: 2608',0,NULL,25,7,6.0e-05,1.79831704252014398575e+09);
INSERT INTO "replies" VALUES('9330b0d03d1ad672145a80c95fd29a06af3969ecc0dcd1d755008ef6b094166a','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','I add.
Answer: 2608',0,NULL,45,4,6.5e-05,1.798317042521586895e+09);
INSERT INTO "replies" VALUES('ddd10addfbaa44cd7c3cf492c05b7dd455a9481791a7c12598a493fb604e046a','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','2',0,NULL,45,1,3.825e-05,1.79831704252390527729e+09);
INSERT INTO "replies" VALUES('e7cef27df0bb9b6a8522eb184821158a66b70a29dc2106f75e8b3bd204cb8baf','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','9',0,NULL,47,1,3.97500000000000039716e-05,1.79831704252418613431e+09);
INSERT INTO "replies" VALUES('0b7c2a2ff4bcd6c0b77c84a030c5ed2b0915d3c538ba655dc9b79f4e83e59590','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','9',0,NULL,44,1,3.75000000000000034911e-05,1798317042.52443);
INSERT INTO "replies" VALUES('44f34ddc8c15d2e08a46726e3f3de1b093aad6d0a221702b4f0155c8cf09080c','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 2600',0,NULL,29,5,NULL,1.79831704258505153653e+09);
INSERT INTO "replies" VALUES('deb4d1846a62462758a61643d633a1d456a38d69cdd37c00a9fbfcc2a66e0a3f','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 2600',0,NULL,29,5,NULL,1.7983170425866291523e+09);
INSERT INTO "replies" VALUES('6e1298661a4da49afa01068efec4410696a9567255ecb30e3737afd51eaabe6a','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 2600',0,NULL,29,5,NULL,1.79831704258691382411e+09);
INSERT INTO "replies" VALUES('64bf5b28add760f4a60e3f33ea39f631f53b7191cd2741af9ca30dea4db26deb','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 2600',0,NULL,29,5,NULL,1.79831704258713150025e+09);
INSERT INTO "replies" VALUES('c8b1ccccb7762c6342dde474c60f3c8a7caa19dd7141734c83aff28b653c94fe','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 508744',0,NULL,29,5,NULL,1.7983170426504778862e+09);
INSERT INTO "replies" VALUES('ec321f53f200917da662724a66cad398ebf7ac246b653addfaf8126847f32373','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 508744',0,NULL,29,5,NULL,1.79831704265178537365e+09);
INSERT INTO "replies" VALUES('4f27654b468e6b611f66eece66ca6459a2b71210ea469b2a3c80002950c518f6','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 508744',0,NULL,29,5,NULL,1.79831704265205836296e+09);
INSERT INTO "replies" VALUES('e5e0f32a0b804ad663d3059e04455000ab834e96055fccd1be59426b93cbbecc','b60c970c5d68d1212f72cab685a18f9bc3266a23f2aa89a13b038b9fb2c90c76','http://models.invalid/v1','hosted_vllm/qwen3-8b','I add on.
Answer: 508744',0,NULL,29,5,NULL,1.79831704265227198605e+09);
INSERT INTO "replies" VALUES('9f98b112c1bdf51e9e94dfacc3631cacc5eeb604bcb1dff3446abc839c1d8a9f','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','Answer: billing',0,NULL,37,2,3.675e-05,1.79831704271218800542e+09);
INSERT INTO "replies" VALUES('8d1bd74afbf867b5bb14271ab1798220a6e117e495bd8a477584d87da7663014','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','Answer: billing',0,NULL,37,2,3.675e-05,1.79831704271341633796e+09);
INSERT INTO "replies" VALUES('7dceb49472762703febcf673dd6ba5e4722d3e45b4eaf379cbdd466898445f36','e9a256fa0c9fb7e174cad81ecde5324b15d99497bee521b23dc97dc679a38c20','http://models.invalid/v1','openai/gpt-5.4-mini','Answer: tech support',0,NULL,33,3,3.825e-05,1.79831704271366286281e+09);
INSERT INTO "replies" VALUES('bc6ca6d7a7e6fb44c31911e48f2cd20e236b7385286266ae184c432804945ccc','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','Answer: A',0,NULL,39,2,4.9e-05,1.7983170427728340626e+09);
INSERT INTO "replies" VALUES('11d05f92b2625ab28838c8f960a0a7121fc51d1b8426d6e6709ac81ee9fd2df4','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','Answer: A',0,NULL,39,2,4.9e-05,1.79831704277447080612e+09);
INSERT INTO "replies" VALUES('0e3321918d2deeee3c6f2179aee551f65c1f29b906caa14a0399847d89938433','9ca25fbb8df703bad723b2b080158fb72b287169e7fe87488c53a05bb361fe5f','http://models.invalid','anthropic/claude-haiku-4-5','Answer: B',0,NULL,35,2,4.49999999999999960578e-05,1.79831704277476978298e+09);
INSERT INTO "replies" VALUES('6e960cdce7e74ed153538b180946769a46fdaf5527562f34e36d80b14b816b0d','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 2600',0,NULL,29,5,3.9e-05,1.79831704282843971246e+09);
INSERT INTO "replies" VALUES('7ccd628baeefab9d34da85064f80e0e2b990d2e8d0e56ea3d341b618eae709da','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 2600',0,NULL,29,5,3.9e-05,1.7983170428297293186e+09);
INSERT INTO "replies" VALUES('bc00617d67449483358c3d2d4f9592e4cb71153fc6d36bc8e56e86fd98597601','91d243f2152246e926f36ae012ec0d5c46b2de878f67e9bf1c1fd8dd52c8dfc2','http://models.invalid/v1','openai/scripted','I add on.
Answer: 2600',0,NULL,25,5,3.5e-05,1.79831704282997775073e+09);
COMMIT;
