CREATE TABLE `readiness` (
	`id` integer PRIMARY KEY NOT NULL,
	`tried_at` integer NOT NULL
);
