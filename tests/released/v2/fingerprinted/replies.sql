PRAGMA application_id = 1836540281;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE details (key TEXT PRIMARY KEY, token_logprobs TEXT, billing TEXT);
INSERT INTO "details" VALUES('cf19cc973084d8def5d74cd1876ea1ae9f914135352f1b9a68c6cca6f1c3fd26','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('a501b295677679e6b1ab753eefe29350e3bc143bcc95c09b41416e65a94e9b02','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('2d0e926d179a49096003168e75c35670ccca037cbcd1258bbaa8bdc0e4df6c6a','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('46808120ef3413051e1e7dcde6d8250b89aee45b892d101c038059def54de15b','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('1998adda089cde23c4912fbbe159efa33b65b6be01574dc19c412a8996a973e6','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('e80514b90f1fb8e1195d83cba26a81750fa4761ebf5daadedafd996fb2f1fd8e','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('76857d4ebdd9c49f9dc2752cf9d0b7d1f63fbcb31cfb1751f2df78671aea2842','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('335c9ef6bde63a3742e63bf69f43dbc662c6ca6d667043520a87b5dbcb457907','[]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('2e95480f554f80ab7a9b0a421ccf980bac4a3b2468b74340f7759bcaa1494d40','[["I think.\nAnswer: ",-0.5],["returns",-0.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('a5071ad73a578fafd48f36dc6a600e29c5bf89f4ed7bcf7cb7d2edf82112f02a','[["I think.\nAnswer: ",-0.5],["shipping",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('622dec1d63c5ff45df24f85f74db3628dd436914cb055e98af299cf94e45a259','[["I think.\nAnswer: ",-0.5],["billing",-0.5]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('9f0989341b3678f9f38745608eb45fb942d44978036be197f2386e6202191f76','[["I think.\nAnswer: ",-0.5],["shipping",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('3e12e6b4beb90c8e21596f7ac479a19d4f10ce51072981b606e609b2aae1f73d','[["I think.\nAnswer: ",-0.5],["908",-0.1]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('eec58051388fbee5ec06a81e2e67fe5a5714b5643ae99b6fcc5bc3f1d798db4a','[["I think.\nAnswer: ",-0.5],["958",-0.4]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
INSERT INTO "details" VALUES('c5f441055c2b8333c4c7d927a468a74c20490b6c2745a9e480bbde7e0b3a54d0','[["I think.\nAnswer: ",-0.5],["969",-0.7]]','{"cached_tokens": 0, "cache_write_tokens": 0, "tier": null, "cost": null}');
CREATE TABLE replies (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, endpoint TEXT NOT NULL, model TEXT NOT NULL,
    text TEXT NOT NULL, truncated INTEGER NOT NULL, logprobs TEXT,
    prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, cost REAL, created REAL NOT NULL
);
INSERT INTO "replies" VALUES('cf19cc973084d8def5d74cd1876ea1ae9f914135352f1b9a68c6cca6f1c3fd26','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,25,4,3.29999999999999957538e-05,1.79888389220501708986e+09);
INSERT INTO "replies" VALUES('a501b295677679e6b1ab753eefe29350e3bc143bcc95c09b41416e65a94e9b02','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,26,4,3.4e-05,1.79888389220785403256e+09);
INSERT INTO "replies" VALUES('2d0e926d179a49096003168e75c35670ccca037cbcd1258bbaa8bdc0e4df6c6a','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 312',0,NULL,25,4,3.29999999999999957538e-05,1.79888389223509192462e+09);
INSERT INTO "replies" VALUES('46808120ef3413051e1e7dcde6d8250b89aee45b892d101c038059def54de15b','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 345',0,NULL,26,4,3.4e-05,1.79888389223791646956e+09);
INSERT INTO "replies" VALUES('1998adda089cde23c4912fbbe159efa33b65b6be01574dc19c412a8996a973e6','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 90',0,NULL,29,4,3.7e-05,1.7988838922397913933e+09);
INSERT INTO "replies" VALUES('e80514b90f1fb8e1195d83cba26a81750fa4761ebf5daadedafd996fb2f1fd8e','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 117',0,NULL,26,4,3.4e-05,1.79888389224166703227e+09);
INSERT INTO "replies" VALUES('76857d4ebdd9c49f9dc2752cf9d0b7d1f63fbcb31cfb1751f2df78671aea2842','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 52',0,NULL,38,4,4.59999999999999932597e-05,1.79888389224345517157e+09);
INSERT INTO "replies" VALUES('335c9ef6bde63a3742e63bf69f43dbc662c6ca6d667043520a87b5dbcb457907','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 5000',0,NULL,29,4,3.7e-05,1.7988838922779362201e+09);
INSERT INTO "replies" VALUES('2e95480f554f80ab7a9b0a421ccf980bac4a3b2468b74340f7759bcaa1494d40','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: returns',0,NULL,59,4,6.7e-05,1.7988838933762850761e+09);
INSERT INTO "replies" VALUES('a5071ad73a578fafd48f36dc6a600e29c5bf89f4ed7bcf7cb7d2edf82112f02a','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: shipping',0,NULL,59,4,6.7e-05,1.79888389344492912293e+09);
INSERT INTO "replies" VALUES('622dec1d63c5ff45df24f85f74db3628dd436914cb055e98af299cf94e45a259','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: billing',0,NULL,51,4,5.9e-05,1.7988838934548418522e+09);
INSERT INTO "replies" VALUES('283de573b56e45cc057c86bc8ef3a72fe6e2e6ba3111e05e44c9cd01a50909e4','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',51,1,5.3e-05,1.79888389345918679241e+09);
INSERT INTO "replies" VALUES('da3042d40bc8ee8b3b487be939d0566b56babb5a362a846d54a4d9623785238e','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',51,1,5.3e-05,1.79888389346086192133e+09);
INSERT INTO "replies" VALUES('9f0989341b3678f9f38745608eb45fb942d44978036be197f2386e6202191f76','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: shipping',0,NULL,42,4,4.99999999999999956198e-05,1.79888389346270608903e+09);
INSERT INTO "replies" VALUES('3e12e6b4beb90c8e21596f7ac479a19d4f10ce51072981b606e609b2aae1f73d','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 908',0,NULL,39,4,4.7e-05,1.79888389413441133505e+09);
INSERT INTO "replies" VALUES('eec58051388fbee5ec06a81e2e67fe5a5714b5643ae99b6fcc5bc3f1d798db4a','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 958',0,NULL,39,4,4.7e-05,1.7988838941387605667e+09);
INSERT INTO "replies" VALUES('c5f441055c2b8333c4c7d927a468a74c20490b6c2745a9e480bbde7e0b3a54d0','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','I think.
Answer: 969',0,NULL,51,4,5.9e-05,1.79888389414119267461e+09);
INSERT INTO "replies" VALUES('7148a91463a0e3bc4c34c3d649cf3d9b77b8a9f2bbd77913cee846b81b33a055','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','Yes',0,'{"Yes": -0.1, "No": -2.5}',48,1,5.0e-05,1.79888389414518618586e+09);
INSERT INTO "replies" VALUES('dddc5244bf39b6f2b113d6021f6dbba69b70f81236be577be935c7a21d47b9da','95d2a82ff5bcc097e1d76d4e0f73aa33760a7a76ec3f2a2ef48c86bb016b65cf','http://models.invalid/v1','openai/scripted','No',0,'{"No": -0.2, "Yes": -1.8}',48,1,5.0e-05,1.79888389414618420601e+09);
CREATE TRIGGER replaced AFTER INSERT ON replies
    BEGIN DELETE FROM details WHERE key = new.key; END;
COMMIT;
