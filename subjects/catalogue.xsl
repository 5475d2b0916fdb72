<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="html"/>
  <xsl:key name="by-author" match="book" use="author"/>

  <xsl:template match="/catalogue">
    <html><body>
      <xsl:for-each select="book[generate-id() = generate-id(key('by-author', author)[1])]">
        <xsl:sort select="author"/>
        <xsl:variable name="books" select="key('by-author', author)"/>
        <h2><xsl:value-of select="concat(author, ': ', sum($books/@price))"/></h2>
        <table>
          <xsl:apply-templates select="$books">
            <xsl:sort select="@year" data-type="number"/>
          </xsl:apply-templates>
        </table>
      </xsl:for-each>
    </body></html>
  </xsl:template>

  <xsl:template match="book">
    <tr id="b{@id}">
      <td><xsl:value-of select="translate(title, 'abc', 'ABC')"/></td>
      <td><xsl:value-of select="count(chapter[@pages &gt; 20])"/></td>
      <td><ol><xsl:apply-templates select="chapter"/></ol></td>
    </tr>
  </xsl:template>

  <xsl:template match="chapter">
    <li>
      <xsl:if test="position() = last()"><xsl:attribute name="class">last</xsl:attribute></xsl:if>
      <xsl:value-of select="normalize-space(.)"/>
    </li>
  </xsl:template>
</xsl:stylesheet>
