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
INSERT INTO "toolwright_approvals" VALUES('approval_01a2b441938ac0cc1942bde7e5227965','9b8d0e263c8acd4cf3a82080d4be28d5bad3639af93377d58cfa86697070c999','user-7',1798320526218205,4951920526218205,NULL,'{"id":"approval_01a2b441938ac0cc1942bde7e5227965","fingerprint":"9b8d0e263c8acd4cf3a82080d4be28d5bad3639af93377d58cfa86697070c999","caller_id":"user-7","session_id":"session_01a2b441936e7240de691949493ec155","tool":"refund","arguments":"{\"order\":7}","resend":"{\"order\":7}","created_at":{"secs_since_epoch":1798320526,"nanos_since_epoch":218205289},"expires_at":{"secs_since_epoch":4951920526,"nanos_since_epoch":218205289},"decision":null}');
CREATE TABLE toolwright_artifacts (
             id TEXT PRIMARY KEY,
             caller_id TEXT NOT NULL,
             created_at BIGINT NOT NULL,
             body TEXT NOT NULL,
             content BLOB NOT NULL
         );
INSERT INTO "toolwright_artifacts" VALUES('art_01a2b4419380649c53280ec99a732716','user-7',1798320526208121,'{"id":"art_01a2b4419380649c53280ec99a732716","name":"report.bin","media_type":"application/pdf","size":3,"sha256":"34161b9e204118fa27a71f5268309031c18467831a8c5f3427c5b3eb71267c50","caller_id":"user-7","session_id":"session_01a2b441936e7240de691949493ec155","created_at":{"secs_since_epoch":1798320526,"nanos_since_epoch":208121997}}',X'00FF27');
CREATE TABLE toolwright_format (version BIGINT NOT NULL);
INSERT INTO "toolwright_format" VALUES(1);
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
         );
INSERT INTO "toolwright_records" VALUES(1,'call_01a2b441936e71f421e4855efbe1a57f',1798320526190214,'user-7','session_01a2b441936e7240de691949493ec155','report',NULL,'success',NULL,'{"id":"call_01a2b441936e71f421e4855efbe1a57f","parent_id":null,"provider_call_id":"call_1","caller_id":"user-7","session_id":"session_01a2b441936e7240de691949493ec155","origin":{"channel":"chat","agent":"desk","audience":"public"},"tool":"report","arguments":"{\"pages\":2}","repairs":[{"path":"pages","kind":"quoted"}],"status":"success","error_kind":null,"text":"art_01a2b4419380649c53280ec99a732716","notes":{"printer":"upstairs"},"attempts":1,"cached":false,"started_at":{"secs_since_epoch":1798320526,"nanos_since_epoch":190214864},"duration":{"secs":0,"nanos":19920212}}');
INSERT INTO "toolwright_records" VALUES(2,'call_01a2b441937d2bfdf7882d020e0c0090',1798320526205845,'user-7','session_01a2b441936e7240de691949493ec155','bind','call_01a2b441936e71f421e4855efbe1a57f','error','unknown_tool','{"id":"call_01a2b441937d2bfdf7882d020e0c0090","parent_id":"call_01a2b441936e71f421e4855efbe1a57f","provider_call_id":null,"caller_id":"user-7","session_id":"session_01a2b441936e7240de691949493ec155","origin":{"channel":"chat","agent":"desk","audience":"public"},"tool":"bind","arguments":"{}","repairs":[],"status":"error","error_kind":"unknown_tool","text":"{\"status\":\"error\",\"kind\":\"unknown_tool\",\"error\":\"There is no tool named `bind`. Your tools are `refund` and `report`.\"}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798320526,"nanos_since_epoch":205845085},"duration":{"secs":0,"nanos":76533}}');
INSERT INTO "toolwright_records" VALUES(3,'call_01a2b4419383f77e4352dcb188baca19',1798320526211953,'user-7','session_01a2b441936e7240de691949493ec155','refund',NULL,'error','invalid_arguments','{"id":"call_01a2b4419383f77e4352dcb188baca19","parent_id":null,"provider_call_id":null,"caller_id":"user-7","session_id":"session_01a2b441936e7240de691949493ec155","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"refund","arguments":"{\"order\": \"soon\"}","repairs":[],"faults":[{"path":"order","message":"expected an integer of at least 0, got \"soon\""}],"status":"error","error_kind":"invalid_arguments","text":"{\"status\":\"error\",\"kind\":\"invalid_arguments\",\"error\":\"`refund` was not run. Mend the following and call it again.\\n- `order`: expected an integer of at least 0, got \\\"soon\\\"\"}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798320526,"nanos_since_epoch":211953712},"duration":{"secs":0,"nanos":240124}}');
INSERT INTO "toolwright_records" VALUES(4,'call_01a2b4419389ce55859eef3c0b2d3bd6',1798320526217893,'user-7','session_01a2b441936e7240de691949493ec155','refund',NULL,'error','approval_required','{"id":"call_01a2b4419389ce55859eef3c0b2d3bd6","parent_id":null,"provider_call_id":null,"caller_id":"user-7","session_id":"session_01a2b441936e7240de691949493ec155","origin":{"channel":"direct","agent":null,"audience":"public"},"tool":"refund","arguments":"{\"order\":7}","repairs":[],"status":"error","error_kind":"approval_required","text":"{\"status\":\"error\",\"kind\":\"approval_required\",\"error\":\"`refund` has not run: it waits for a person''s approval. Tell the user, and make the same call once they have decided.\",\"metadata\":{\"approval_id\":\"approval_01a2b441938ac0cc1942bde7e5227965\"}}","attempts":0,"cached":false,"started_at":{"secs_since_epoch":1798320526,"nanos_since_epoch":217893796},"duration":{"secs":0,"nanos":4284742}}');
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
COMMIT;
