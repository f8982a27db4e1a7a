ALTER TABLE `swarms` ADD `description` text;--> statement-breakpoint
ALTER TABLE `swarms` ADD `layers` text;