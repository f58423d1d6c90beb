// One stay on a page: where it is, what has been read for it, and what the page may do.

import { address } from "./addresses.js";
import { ProjectApi } from "./api.js";
import { tell, tellFailure } from "./notices.js";

const ROLES = ["read", "contribute", "admin"];
const lastQueries = new Map();

export class Visit {
  data;
  error = null;
  status = null;
  #acting = false;

  /** `app` has the `session`, `draw()` and `refresh()`. */
  constructor(place, app) {
    Object.assign(this, place);
    this.app = app;
    this.api = place.project === null ? null : new ProjectApi(place.project);
  }

  may(role) {
    return ROLES.indexOf(this.app.session?.role) >= ROLES.indexOf(role);
  }

  /** The address of a page of this project. */
  to(section, id, query) {
    return address({ project: this.project, section, id, query });
  }

  /** Note the tab, filters and page of a list, for `backTo`. */
  rememberPlace() {
    if (this.id === null) lastQueries.set(this.to(this.section), this.query);
  }

  /** The address of a list as it was last seen. */
  backTo(section) {
    return this.to(section, null, lastQueries.get(this.to(section)));
  }

  /** This page's address with another query. */
  with(query) {
    return this.to(this.section, this.id, query);
  }

  /** Change the query without a step in the history, as a search box does. */
  replaceQuery(query) {
    history.replaceState(null, "", this.with(query));
    this.query = query;
    return this.app.refresh();
  }

  /** Do what was asked, one thing at a time, and say how it went. Return whether it worked. */
  async act(deed, success) {
    if (this.#acting) return false;
    this.#acting = true;
    document.body.classList.add("acting");
    try {
      await deed();
      await this.app.refresh();
      if (success) tell(success);
      return true;
    } catch (error) {
      tellFailure(error);
      return false;
    } finally {
      this.#acting = false;
      document.body.classList.remove("acting");
    }
  }

  send(event, success) {
    return this.act(() => this.api.send(event), success);
  }
}
