CREATE TABLE `reservations` (
	`swarm_id` text PRIMARY KEY NOT NULL,
	`revision` integer NOT NULL,
	`day` integer NOT NULL,
	`spent_usd` real NOT NULL,
	`reserved_usd` real NOT NULL,
	`agents` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `reservations_by_day` ON `reservations` (`day`);