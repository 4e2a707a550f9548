PRAGMA application_id = 0;
PRAGMA user_version = 0;
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'manyways-v2-9166ceaecb3512c7');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
INSERT INTO "study_directions" VALUES(2,'MINIMIZE',1,1);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'selector',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["sequential", "vote", "eq5-labels", "eq5-scores", "eq5-question", "weighted-vote", "top-score"]}}');
INSERT INTO "trial_params" VALUES(2,1,'format_set_size',0.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 1}}');
INSERT INTO "trial_params" VALUES(3,1,'refine_depth',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null, 0]}}');
INSERT INTO "trial_params" VALUES(4,1,'plain_ways',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 4}}');
INSERT INTO "trial_params" VALUES(5,1,'samples',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 1}}');
INSERT INTO "trial_params" VALUES(6,1,'thrifty',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(7,1,'threshold',8.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.5, 0.65, 0.75, 0.82, 0.87, 0.91, 0.94, 0.955, 0.97, 0.98, 0.986, 0.99, 0.995, 0.998]}}');
INSERT INTO "trial_params" VALUES(8,1,'judge',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(9,2,'selector',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["sequential", "vote", "eq5-labels", "eq5-scores", "eq5-question", "weighted-vote", "top-score"]}}');
INSERT INTO "trial_params" VALUES(10,2,'format_set_size',0.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 1}}');
INSERT INTO "trial_params" VALUES(11,2,'refine_depth',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null, 0]}}');
INSERT INTO "trial_params" VALUES(12,2,'plain_ways',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 4}}');
INSERT INTO "trial_params" VALUES(13,2,'samples',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 1}}');
INSERT INTO "trial_params" VALUES(14,2,'thrifty',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(15,2,'threshold',6.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.5, 0.65, 0.75, 0.82, 0.87, 0.91, 0.94, 0.955, 0.97, 0.98, 0.986, 0.99, 0.995, 0.998]}}');
INSERT INTO "trial_params" VALUES(16,2,'judge',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(17,3,'selector',3.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["sequential", "vote", "eq5-labels", "eq5-scores", "eq5-question", "weighted-vote", "top-score"]}}');
INSERT INTO "trial_params" VALUES(18,3,'format_set_size',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 1}}');
INSERT INTO "trial_params" VALUES(19,3,'refine_depth',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [null, 0]}}');
INSERT INTO "trial_params" VALUES(20,3,'plain_ways',4.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 4}}');
INSERT INTO "trial_params" VALUES(21,3,'samples',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 1}}');
INSERT INTO "trial_params" VALUES(22,3,'thrifty',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
INSERT INTO "trial_params" VALUES(23,3,'threshold',11.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [0.5, 0.65, 0.75, 0.82, 0.87, 0.91, 0.94, 0.955, 0.97, 0.98, 0.986, 0.99, 0.995, 0.998]}}');
INSERT INTO "trial_params" VALUES(24,3,'judge',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [false, true]}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'fixed_params','{"selector": "vote", "format_set_size": 0, "refine_depth": null, "plain_ways": 1, "samples": 1, "thrifty": false, "judge": false}');
INSERT INTO "trial_system_attributes" VALUES(2,1,'NSGAIISampler:generation','0');
INSERT INTO "trial_system_attributes" VALUES(3,2,'fixed_params','{"selector": "vote", "format_set_size": 0, "refine_depth": null, "plain_ways": 1, "samples": 1, "thrifty": false, "judge": false}');
INSERT INTO "trial_system_attributes" VALUES(4,2,'NSGAIISampler:generation','0');
INSERT INTO "trial_system_attributes" VALUES(5,3,'NSGAIISampler:generation','0');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,6.66666666666666629659e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,1,1,1.8499999999999997024e-04,'FINITE');
INSERT INTO "trial_values" VALUES(3,2,0,0.5,'FINITE');
INSERT INTO "trial_values" VALUES(4,2,1,1.74166666666666653667e-04,'FINITE');
INSERT INTO "trial_values" VALUES(5,3,0,8.3333333333333337034e-01,'FINITE');
INSERT INTO "trial_values" VALUES(6,3,1,0.001205,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 09:57:59.589980','2027-01-02 09:57:59.590317');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 09:57:59.590605','2027-01-02 09:57:59.591004');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2027-01-02 09:57:59.591181','2027-01-02 09:57:59.594381');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
