// The client's methods for layers: deploys, versions, rollbacks and sources.
import { z } from "zod";
import {
  type dryRunSchema,
  hashListSchema,
  type Publication,
  publicationSchema,
  type releaseSchema,
} from "../../schema/catalog/catalog.ts";
import { type VersionDiff, versionDiffSchema } from "../../schema/catalog/changes.ts";
import {
  type ConnectedSource,
  connectedSourceSchema,
  type LayerSource,
  type SourceRequest,
  sourceListSchema,
} from "../../schema/catalog/layer-source.ts";
import type { UploadedFile } from "../../schema/catalog/skill-files.ts";
import {
  type ListedLayer,
  layerListSchema,
  type RolledBack,
  rolledBackSchema,
  type VersionList,
  versionListSchema,
} from "../../schema/catalog/versions.ts";
import { pathOf } from "../connection.ts";
import { CatalogMethods } from "./catalog.ts";
import type { Page } from "./options.ts";

export class LayerMethods extends CatalogMethods {
  /** Those of the hashes whose texts the server lacks. */
  async missingTexts(hashes: string[]): Promise<string[]> {
    const options = { body: { hashes }, repeatable: true, schema: hashListSchema };
    return (await this.request("POST", "/v1/texts/missing", options)).hashes;
  }

  async uploadTexts(texts: string[]): Promise<void> {
    await this.request("POST", "/v1/texts", { body: { texts }, repeatable: true, schema: hashListSchema });
  }

  /** Those of the ids of skills' folders whose lists the server lacks. */
  async missingFolders(hashes: string[]): Promise<string[]> {
    const options = { body: { hashes }, repeatable: true, schema: hashListSchema };
    return (await this.request("POST", "/v1/skill-folders/missing", options)).hashes;
  }

  /** Stores the list of each skill's files. Their parts must be uploaded first. */
  async uploadFolders(folders: UploadedFile[][]): Promise<void> {
    await this.request("POST", "/v1/skill-folders", { body: { folders }, repeatable: true, schema: hashListSchema });
  }

  /** Replaces a layer. The release's texts must be uploaded first. */
  publishLayer(layer: string, release: z.input<typeof releaseSchema>): Promise<Publication> {
    return this.request("PUT", pathOf("layers", layer), { body: release, schema: publicationSchema });
  }

  /** What `publishLayer` would do. It needs only the `read` scope, and stores nothing. */
  previewLayer(layer: string, release: z.input<typeof dryRunSchema>): Promise<Publication> {
    const options = { body: release, repeatable: true, schema: publicationSchema };
    return this.request("POST", pathOf("layers", layer, "preview"), options);
  }

  /** A prompt, a header or a template by its SHA-256. */
  async text(hash: string): Promise<string> {
    return this.readText(await this.send("GET", pathOf("texts", hash)));
  }

  /** Every layer that was ever deployed, with its current version. */
  async layers(): Promise<ListedLayer[]> {
    return (await this.request("GET", "/v1/layers", { schema: layerListSchema })).layers;
  }

  /** How two versions differ, by their numbers. By default `to` is the current one, and `from` the one before `to`. */
  versionDiff(layer: string, query: { from?: number; to?: number } = {}): Promise<VersionDiff> {
    return this.request("GET", pathOf("layers", layer, "diff"), { query, schema: versionDiffSchema });
  }

  versions(layer: string, query: Page = {}): Promise<VersionList> {
    return this.request("GET", pathOf("layers", layer, "versions"), { query, schema: versionListSchema });
  }

  /** `to` is a version's number, hash or commit. By default it goes one deploy back. */
  rollback(layer: string, to?: string): Promise<RolledBack> {
    return this.request("POST", pathOf("layers", layer, "rollback"), { body: { to }, schema: rolledBackSchema });
  }

  /** Binds a layer to a folder on a forge's branch, and deploys it. Each push to that branch deploys it again. */
  connectLayer(layer: string, body: SourceRequest): Promise<ConnectedSource> {
    return this.request("PUT", pathOf("layers", layer, "source"), { body, schema: connectedSourceSchema });
  }

  layerSource(layer: string): Promise<ConnectedSource> {
    return this.request("GET", pathOf("layers", layer, "source"), { schema: connectedSourceSchema });
  }

  /** Pushes no longer deploy the layer. What it holds stays. */
  disconnectLayer(layer: string): Promise<void> {
    return this.request("DELETE", pathOf("layers", layer, "source"), { schema: z.undefined() });
  }

  /** The source of every layer that has one, also of a layer that no push has deployed yet. */
  async sources(): Promise<LayerSource[]> {
    return (await this.request("GET", "/v1/sources", { schema: sourceListSchema })).sources;
  }
}
