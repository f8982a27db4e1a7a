// The names of forges' events and of their actions. They are GitHub's, and each forge's events are read under them.

const words = (text: string): string[] => text.trim().split(/\s+/);

const OF_COMMENTS = "created edited deleted";
const OF_THREADS = "opened edited closed reopened labeled unlabeled locked unlocked";
const OF_ISSUES = `${OF_THREADS} assigned unassigned milestoned demilestoned`;

/** The events whose actions are known. Any other may have any action. */
export const ACTIONS_OF_EVENT: ReadonlyMap<string, readonly string[]> = new Map([
  ["check_run", words("created completed rerequested requested_action")],
  ["check_suite", words("requested completed rerequested")],
  ["commit_comment", words("created")],
  [
    "discussion",
    words(`created edited deleted closed reopened labeled unlabeled locked unlocked pinned unpinned transferred
      answered unanswered category_changed`),
  ],
  ["discussion_comment", words(OF_COMMENTS)],
  ["issue_comment", words(`${OF_COMMENTS} pinned unpinned`)],
  ["issues", words(`${OF_ISSUES} deleted transferred pinned unpinned typed untyped field_added field_removed`)],
  ["label", words(OF_COMMENTS)],
  ["merge_group", words("checks_requested destroyed")],
  ["milestone", words("created edited deleted opened closed")],
  [
    "pull_request",
    words(`${OF_ISSUES} synchronize ready_for_review converted_to_draft review_requested review_request_removed
      auto_merge_enabled auto_merge_disabled enqueued dequeued stacked`),
  ],
  ["pull_request_review", words("submitted edited dismissed")],
  ["pull_request_review_comment", words(OF_COMMENTS)],
  ["pull_request_review_thread", words("resolved unresolved")],
  ["release", words("created edited deleted published unpublished prereleased released")],
  ["workflow_job", words("queued waiting in_progress completed")],
  ["workflow_run", words("requested in_progress completed")],
  ...words("create delete fork gollum page_build ping public push status team_add workflow_dispatch").map(
    (name): [string, string[]] => [name, []],
  ),
]);

export const EVENT_NAMES: readonly string[] = [
  ...ACTIONS_OF_EVENT.keys(),
  ...words(`branch_protection_configuration branch_protection_rule code_scanning_alert custom_property
    custom_property_values dependabot_alert deploy_key deployment deployment_protection_rule deployment_review
    deployment_status github_app_authorization installation installation_repositories installation_target
    issue_dependencies marketplace_purchase member membership meta org_block organization package
    personal_access_token_request project project_card project_column projects_v2 projects_v2_item
    projects_v2_status_update registry_package repository repository_advisory repository_dispatch repository_import
    repository_ruleset repository_vulnerability_alert secret_scanning_alert secret_scanning_alert_location
    secret_scanning_scan security_advisory security_and_analysis sponsorship star sub_issues team watch`),
];

/** Whether the event is about something that a person wrote, where a command could stand. */
export function hasText(event: string): boolean {
  return /^(?:issues|discussion|pull_request\w*|\w+_comment)$/.test(event);
}

export function hasLabels(event: string): boolean {
  return event === "label" || (hasText(event) && event !== "commit_comment");
}
