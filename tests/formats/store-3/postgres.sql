-- From make.py.
CREATE TABLE tpsv_store (
	format_version INTEGER NOT NULL,
	key_check VARCHAR(64) NOT NULL,
	sealed_pepper BYTEA NOT NULL,
	lineage VARCHAR(64),
	origin VARCHAR,
	PRIMARY KEY (format_version)
);
CREATE TABLE tpsv_store_speakers (
	id VARCHAR(32) NOT NULL,
	name_hash VARCHAR(64) NOT NULL,
	revision VARCHAR(32) NOT NULL,
	created DOUBLE PRECISION NOT NULL,
	updated DOUBLE PRECISION NOT NULL,
	used DOUBLE PRECISION NOT NULL,
	take_count INTEGER NOT NULL,
	speech_seconds DOUBLE PRECISION NOT NULL,
	sealed_name BYTEA NOT NULL,
	sealed_profile BYTEA,
	PRIMARY KEY (id),
	UNIQUE (name_hash)
);
CREATE TABLE tpsv_store_recordings (
	id VARCHAR(32) NOT NULL,
	purpose VARCHAR NOT NULL,
	audio_hash VARCHAR(64) NOT NULL,
	added DOUBLE PRECISION NOT NULL,
	seconds DOUBLE PRECISION NOT NULL,
	sealed_name BYTEA NOT NULL,
	sealed_audio BYTEA NOT NULL,
	name_hash VARCHAR(64),
	PRIMARY KEY (id),
	UNIQUE (audio_hash)
);
CREATE INDEX ix_tpsv_store_recordings_name_hash ON tpsv_store_recordings (name_hash);
CREATE INDEX ix_tpsv_store_recordings_purpose ON tpsv_store_recordings (purpose);
CREATE TABLE tpsv_store_challenges (
	id VARCHAR(32) NOT NULL,
	name_hash VARCHAR(64) NOT NULL,
	expires DOUBLE PRECISION NOT NULL,
	sealed_prompt BYTEA NOT NULL,
	issued DOUBLE PRECISION NOT NULL,
	PRIMARY KEY (id)
);
CREATE INDEX ix_tpsv_store_challenges_name_hash ON tpsv_store_challenges (name_hash);
CREATE TABLE tpsv_store_first_answers (
	name_hash VARCHAR(64) NOT NULL,
	expires DOUBLE PRECISION NOT NULL,
	sealed_answer BYTEA NOT NULL,
	PRIMARY KEY (name_hash)
);
CREATE TABLE tpsv_store_lockouts (
	name_hash VARCHAR(64) NOT NULL,
	failures INTEGER NOT NULL,
	locked_until DOUBLE PRECISION NOT NULL,
	hour_start DOUBLE PRECISION NOT NULL,
	issued INTEGER NOT NULL,
	last_failure DOUBLE PRECISION DEFAULT '0' NOT NULL,
	PRIMARY KEY (name_hash)
);
CREATE TABLE tpsv_store_tickets (
	id VARCHAR(32) NOT NULL,
	token_hash VARCHAR(64) NOT NULL,
	name_hash VARCHAR(64) NOT NULL,
	kind VARCHAR NOT NULL,
	expires DOUBLE PRECISION NOT NULL,
	sealed_ticket BYTEA NOT NULL,
	PRIMARY KEY (id),
	UNIQUE (token_hash)
);
CREATE INDEX ix_tpsv_store_tickets_expires ON tpsv_store_tickets (expires);
CREATE INDEX ix_tpsv_store_tickets_name_hash ON tpsv_store_tickets (name_hash);
CREATE TABLE tpsv_store_deletions (
	name_hash VARCHAR(64) NOT NULL,
	deleted DOUBLE PRECISION NOT NULL,
	PRIMARY KEY (name_hash)
);
CREATE TABLE tpsv_store_api_keys (
	name VARCHAR NOT NULL,
	key_hash VARCHAR(64) NOT NULL,
	created DOUBLE PRECISION NOT NULL,
	revoked DOUBLE PRECISION,
	scopes VARCHAR,
	PRIMARY KEY (name),
	UNIQUE (key_hash)
);
CREATE TABLE tpsv_store_audit (
	number BIGSERIAL NOT NULL,
	time DOUBLE PRECISION NOT NULL,
	actor VARCHAR NOT NULL,
	action VARCHAR NOT NULL,
	name_hash VARCHAR(64),
	detail VARCHAR NOT NULL,
	ticket_id VARCHAR(32),
	reference VARCHAR,
	sealed_scores BYTEA,
	PRIMARY KEY (number)
);
CREATE INDEX ix_tpsv_store_audit_name_hash ON tpsv_store_audit (name_hash);
CREATE TABLE tpsv_store_takes (
	speaker_id VARCHAR(32) NOT NULL,
	position INTEGER NOT NULL,
	sealed_text BYTEA NOT NULL,
	sealed_audio BYTEA NOT NULL,
	sealed_sounds BYTEA NOT NULL,
	PRIMARY KEY (speaker_id, position),
	FOREIGN KEY(speaker_id) REFERENCES tpsv_store_speakers (id) ON DELETE CASCADE
);
CREATE TABLE tpsv_store_learned_takes (
	id VARCHAR(32) NOT NULL,
	speaker_id VARCHAR(32) NOT NULL,
	sealed_about BYTEA NOT NULL,
	sealed_text BYTEA NOT NULL,
	sealed_audio BYTEA NOT NULL,
	sealed_sounds BYTEA NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(speaker_id) REFERENCES tpsv_store_speakers (id) ON DELETE CASCADE
);
CREATE INDEX ix_tpsv_store_learned_takes_speaker_id ON tpsv_store_learned_takes (speaker_id);
CREATE TABLE tpsv_store_voiceprints (
	speaker_id VARCHAR(32) NOT NULL,
	model_id VARCHAR NOT NULL,
	sealed_voiceprint BYTEA NOT NULL,
	PRIMARY KEY (speaker_id, model_id),
	FOREIGN KEY(speaker_id) REFERENCES tpsv_store_speakers (id) ON DELETE CASCADE
);
CREATE TABLE tpsv_store_fingerprints (
	speaker_id VARCHAR(32) NOT NULL,
	source VARCHAR NOT NULL,
	sealed_fingerprints BYTEA NOT NULL,
	PRIMARY KEY (speaker_id, source),
	FOREIGN KEY(speaker_id) REFERENCES tpsv_store_speakers (id) ON DELETE CASCADE
);
CREATE TABLE tpsv_store_processed_recordings (
	recording_id VARCHAR(32) NOT NULL,
	model_id VARCHAR NOT NULL,
	PRIMARY KEY (recording_id, model_id),
	FOREIGN KEY(recording_id) REFERENCES tpsv_store_recordings (id) ON DELETE CASCADE
);
CREATE TABLE tpsv_store_references (
	number BIGINT NOT NULL,
	speaker_id VARCHAR(32),
	recording_id VARCHAR(32),
	model_id VARCHAR NOT NULL,
	group_hash VARCHAR(64) NOT NULL,
	sealed_data BYTEA NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(speaker_id) REFERENCES tpsv_store_speakers (id) ON DELETE CASCADE,
	FOREIGN KEY(recording_id) REFERENCES tpsv_store_recordings (id) ON DELETE CASCADE
);
CREATE INDEX ix_tpsv_store_references_group_speaker_id ON tpsv_store_references (group_hash, speaker_id) WHERE speaker_id IS NOT NULL;
CREATE INDEX ix_tpsv_store_references_speaker_id ON tpsv_store_references (speaker_id);
CREATE INDEX ix_tpsv_store_references_group_recording_id ON tpsv_store_references (group_hash, recording_id) WHERE recording_id IS NOT NULL;
CREATE INDEX ix_tpsv_store_references_recording_id ON tpsv_store_references (recording_id);
CREATE TABLE tpsv_store_draft_takes (
	ticket_id VARCHAR(32) NOT NULL,
	position INTEGER NOT NULL,
	sealed_take BYTEA NOT NULL,
	PRIMARY KEY (ticket_id, position),
	FOREIGN KEY(ticket_id) REFERENCES tpsv_store_tickets (id) ON DELETE CASCADE
);
CREATE TABLE tpsv_store_kept_answers (
	ticket_id VARCHAR(32) NOT NULL,
	turn INTEGER NOT NULL,
	expires DOUBLE PRECISION NOT NULL,
	sealed_answer BYTEA NOT NULL,
	PRIMARY KEY (ticket_id, turn),
	FOREIGN KEY(ticket_id) REFERENCES tpsv_store_tickets (id) ON DELETE CASCADE
);
