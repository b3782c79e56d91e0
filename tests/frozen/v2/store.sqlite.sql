BEGIN TRANSACTION;
CREATE TABLE toolwright_approvals (
             id TEXT PRIMARY KEY,
             fingerprint TEXT NOT NULL,
             caller_id TEXT NOT NULL,
             created_at BIGINT NOT NULL,
             expires_at BIGINT NOT NULL,
             decision TEXT,
             body TEXT NOT NULL
         );
INSERT INTO "toolwright_approvals" VALUES('approval_01a2ca5d9943f1e057df8826e08682a2','67c82e1c15a67275628b7f2a5dfc80e0de9f2c5bc02ea6e6c88c5eb4905f12d2','user-7',1798691461443906,4952291461443906,'{"signed":{"decision":"approve","by":"supervisor","reason":null,"at":{"secs_since_epoch":1798691461,"nanos_since_epoch":446632549},"approval":["approval_01a2ca5d9943f1e057df8826e08682a2",{"secs_since_epoch":4952291461,"nanos_since_epoch":443906509}]}}','{"id":"approval_01a2ca5d9943f1e057df8826e08682a2","fingerprint":"67c82e1c15a67275628b7f2a5dfc80e0de9f2c5bc02ea6e6c88c5eb4905f12d2","caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d993ffda5a65cb4c8a51ed025","tool":"refund","arguments":"{\"order\":7}","resend":"{\"order\":7}","origin":{"channel":"direct","agent":null,"audience":"public"},"created_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":443906509},"expires_at":{"secs_since_epoch":4952291461,"nanos_since_epoch":443906509},"decision":null}');
CREATE TABLE toolwright_artifacts (
             id TEXT PRIMARY KEY,
             caller_id TEXT NOT NULL,
             created_at BIGINT NOT NULL,
             body TEXT NOT NULL,
             content BLOB NOT NULL
         );
INSERT INTO "toolwright_artifacts" VALUES('art_01a2ca5d9943f2d2666fc5d40dc345c0','user-7',1798691461443361,'{"id":"art_01a2ca5d9943f2d2666fc5d40dc345c0","name":"note.txt","media_type":"text/plain","size":3,"sha256":"a9f74d1ec36ebdeb2da3f6e5868090cd2a2d20b3dcca7b62f60304b1d3d9ef42","caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d993ffda5a65cb4c8a51ed025","created_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":443361438}}',X'746561');
CREATE TABLE toolwright_format (version BIGINT NOT NULL);
INSERT INTO "toolwright_format" VALUES(2);
CREATE TABLE toolwright_keys (
            id TEXT PRIMARY KEY,
            holder TEXT NOT NULL,
            expires_at BIGINT NOT NULL,
            content BLOB NOT NULL
        );
INSERT INTO "toolwright_keys" VALUES('67449906de524708eb464f1f56c2056c2e841b6088a2a6eb8a5d54fc157a47bf','call_01a2ca5d993f09a8329807e7f03e85f5',4952377861442510,X'7B22686F6C646572223A2263616C6C5F3031613263613564393933663039613833323938303765376630336538356635222C22617267756D656E7473223A2233636238323937353263666662306438383038303938376431356564393033643631613963623035333835373137666635353361646336633163626535643537222C22616C6976655F756E74696C223A6E756C6C2C226F7574636F6D65223A7B2274657874223A227B5C22776F72645C223A5C227465615C227D222C22737461747573223A2273756363657373222C22666F726D223A226A736F6E222C226572726F72223A6E756C6C2C22637574223A66616C73652C227061727473223A5B5D2C226B657074223A2274657874222C22686973746F72795F6B6579223A6E756C6C2C22617274696661637473223A5B5D7D7D');
CREATE TABLE toolwright_rates (
            id TEXT NOT NULL,
            serial BIGINT NOT NULL,
            started_at BIGINT NOT NULL,
            expires_at BIGINT NOT NULL,
            PRIMARY KEY (id, serial)
        );
INSERT INTO "toolwright_rates" VALUES('80f88b8ac0e782b718e199c5b7e9ad35c673fd752368569a3d7427a0d6181318',1,1798691461440845,4952291461440845);
CREATE TABLE toolwright_records (
             serial INTEGER PRIMARY KEY,
             id TEXT NOT NULL UNIQUE,
             started_at BIGINT NOT NULL,
             caller_id TEXT NOT NULL,
             session_id TEXT NOT NULL,
             tool TEXT NOT NULL,
             parent_id TEXT,
             status TEXT,
             error_kind TEXT,
             body TEXT NOT NULL
         , tenant TEXT);
INSERT INTO "toolwright_records" VALUES(1,'call_01a2ca5d993f09a8329807e7f03e85f5',1798691461439510,'user-7','session_01a2ca5d993ffda5a65cb4c8a51ed025','echo',NULL,'success',NULL,'{"id":"call_01a2ca5d993f09a8329807e7f03e85f5","parent_id":null,"provider_call_id":null,"caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d993ffda5a65cb4c8a51ed025","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"echo","arguments":"{\"word\":\"tea\"}","repairs":[],"status":"success","error_kind":null,"text":"{\"word\":\"tea\"}","attempts":1,"cached":false,"started_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":439510023},"duration":{"secs":0,"nanos":3407202}}','north');
INSERT INTO "toolwright_records" VALUES(2,'call_01a2ca5d99431ffea0d324636cf03d06',1798691461443709,'user-7','session_01a2ca5d993ffda5a65cb4c8a51ed025','refund',NULL,'error','approval_required','{"id":"call_01a2ca5d99431ffea0d324636cf03d06","parent_id":null,"provider_call_id":null,"caller_id":"user-7","tenant":"north","session_id":"session_01a2ca5d993ffda5a65cb4c8a51ed025","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"refund","arguments":"{\"order\":7}","repairs":[],"approval_id":"approval_01a2ca5d9943f1e057df8826e08682a2","status":"error","error_kind":"approval_required","text":"{\"status\":\"error\",\"kind\":\"approval_required\",\"error\":\"`refund` has not run: it waits for a person''s approval. Tell the user, and make the same call once they have decided.\",\"metadata\":{\"approval_id\":\"approval_01a2ca5d9943f1e057df8826e08682a2\"}}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798691461,"nanos_since_epoch":443709066},"duration":{"secs":0,"nanos":2027411}}','north');
CREATE INDEX toolwright_records_by_time ON toolwright_records (started_at, serial);
CREATE INDEX toolwright_records_by_caller ON toolwright_records (caller_id, started_at, serial);
CREATE INDEX toolwright_records_by_session ON toolwright_records (session_id, started_at, serial);
CREATE INDEX toolwright_records_by_tool ON toolwright_records (tool, started_at, serial);
CREATE INDEX toolwright_records_by_status ON toolwright_records (status, started_at, serial);
CREATE INDEX toolwright_records_by_parent ON toolwright_records (parent_id, started_at, serial)
             WHERE parent_id IS NOT NULL;
CREATE INDEX toolwright_records_by_error ON toolwright_records (error_kind, started_at, serial)
             WHERE error_kind IS NOT NULL;
CREATE INDEX toolwright_artifacts_by_caller ON toolwright_artifacts (caller_id, created_at);
CREATE INDEX toolwright_artifacts_by_time ON toolwright_artifacts (created_at);
CREATE INDEX toolwright_approvals_by_fingerprint ON toolwright_approvals (fingerprint);
CREATE INDEX toolwright_approvals_by_caller ON toolwright_approvals (caller_id);
CREATE INDEX toolwright_approvals_by_expiry ON toolwright_approvals (expires_at);
CREATE INDEX toolwright_keys_by_expiry ON toolwright_keys (expires_at);
CREATE INDEX toolwright_rates_by_expiry ON toolwright_rates (expires_at);
COMMIT;
