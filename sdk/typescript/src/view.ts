// A table as one reader sees it, with the private part laid over the public.

import { create, fromJson, type JsonValue } from "@bufbuild/protobuf";
import { type Fact, type Zone, ZoneKind } from "./gen/cardhall/v1/game_pb.js";
import {
  type SeatView,
  SeatViewSchema,
  type TableTerms,
  TableTermsSchema,
  type TableView,
  TableViewSchema,
  type View as ViewMessage,
  ViewSchema,
} from "./gen/cardhall/v1/view_pb.js";

/** A place whose card the reader cannot see. */
export const FACE_DOWN = "??";

type Fields<Message> = Omit<Message, "$typeName" | "$unknown">;

/**
 * Every field of `TableView` and `SeatView`. `zones` and `happenings` have all that the reader may
 * see. `seat` is undefined for a spectator, and for a player who has left for good.
 */
export interface View extends Fields<TableView>, Fields<SeatView> {
  terms: TableTerms;
  /** The reader's cards. */
  hand: string[];
  /** The message as it was sent. */
  message: ViewMessage;
}

export function readView(message: ViewMessage = create(ViewSchema)): View {
  const { $typeName, $unknown, ...table } = message.table ?? create(TableViewSchema);
  const { $typeName: _name, $unknown: _unknown, ...you } = message.you ?? create(SeatViewSchema);
  const zones = table.zones.map(
    (zone) => you.zones.find((own) => zoneId(own) === zoneId(zone)) ?? zone,
  );
  return {
    ...table,
    ...you,
    terms: table.terms ?? create(TableTermsSchema),
    zones,
    happenings: table.happenings.map(
      (told) => you.happenings.find((own) => own.number === told.number) ?? told,
    ),
    hand: zones
      .filter((zone) => isHandOf(you.seat, zone))
      .flatMap((zone) => zone.cards)
      .filter((code) => code !== FACE_DOWN),
    message,
  };
}

/** The same from a `View` in proto3 JSON. */
export const viewFromJson = (json: JsonValue): View =>
  readView(fromJson(ViewSchema, json, { ignoreUnknownFields: true }));

/** What tells a zone from the others of its view. */
export const zoneId = (zone: Zone) => `${zone.name}/${zone.seat ?? ""}`;

/** A seat's first hand. */
export const handOf = (view: View, seat: number | undefined): Zone | undefined =>
  view.zones.find((zone) => isHandOf(seat, zone));

/** The number of the fact with this name about a seat or, with none, about the table. */
export function numberIn(facts: readonly Fact[], name: string, seat?: number): number | undefined {
  const { value } = facts.find((fact) => fact.name === name && fact.seat === seat) ?? {};
  return value?.case === "number" ? Number(value.value) : undefined;
}

const isHandOf = (seat: number | undefined, zone: Zone) =>
  zone.kind === ZoneKind.HAND && seat !== undefined && zone.seat === seat;
